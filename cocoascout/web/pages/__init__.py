"""The app's pages, a blueprint to a module."""
