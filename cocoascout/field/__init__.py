"""Plots, suspects, zones, verdicts, orders and rules."""
