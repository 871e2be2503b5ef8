"""Maps suspected cacao swollen shoot disease from drone flights."""

import os

# Both libraries report usage by default, and read these once, on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
