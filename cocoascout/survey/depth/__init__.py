"""Heights from the parallax between views, and what follows from them."""
