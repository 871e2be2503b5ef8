"""What is drawn and exported: maps, papers and GIS files."""
