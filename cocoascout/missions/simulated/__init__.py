"""Painted farms and flights over them, for the demo, the tests and simulated training examples."""
