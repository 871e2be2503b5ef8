"""Work orders: what is due, what was issued, and what followed."""
