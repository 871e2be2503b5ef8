"""The `canopy` kind of model: finds declining crowns in overhead frames, cell by cell."""
