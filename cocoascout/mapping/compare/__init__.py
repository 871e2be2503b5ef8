"""What changed between two surveys of one farm."""
