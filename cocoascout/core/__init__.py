"""Geometry, records, errors and translations that every other layer shares."""
