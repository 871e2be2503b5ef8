"""Many surveys on one map."""
