"""Many results folders, worked as one."""
