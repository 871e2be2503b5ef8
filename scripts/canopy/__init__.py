"""Trains and measures the built-in `canopy` model. `docs/model-canopy.md` gives the method."""
