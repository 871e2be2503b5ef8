"""Builds the zip that runs on Windows with nothing installed."""
