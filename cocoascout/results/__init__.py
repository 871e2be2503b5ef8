"""The results folder: both databases, the lock, recording and rendering."""
