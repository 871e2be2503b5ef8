"""Flight plans: from ground to be photographed to files that ground stations open."""
