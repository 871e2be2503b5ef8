"""Orthomosaics in GeoTIFF."""
