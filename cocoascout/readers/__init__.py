"""The files that users bring, other than flights: plots, rules and scouts' sheets."""
