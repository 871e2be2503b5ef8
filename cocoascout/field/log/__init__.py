"""What people enter, as one append-only log, and what stands when it is replayed."""
