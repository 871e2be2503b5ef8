"""Videos, and the frames taken from them."""
