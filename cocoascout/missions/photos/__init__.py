"""Still photos and their tags."""
