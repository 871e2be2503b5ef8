"""Corrects recorded poses, and finds the canopy, from spots that frames share."""
