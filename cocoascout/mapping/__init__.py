"""From scored ground to suspects, zones, maps, exports and work orders."""
