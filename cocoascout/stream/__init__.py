"""Live monitoring: video and telemetry links, and the monitor that joins them."""
