"""A small simulated flight, for trying the product without a drone."""

from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight

OUTBREAKS = (Outbreak(-18, 16, 7), Outbreak(22, -20, 4))


def demo_flight() -> SimulatedFlight:
    return SimulatedFlight(grow_farm(1, side_m=80, outbreaks=OUTBREAKS), seed=1)


def write_demo(folder: Path) -> tuple[Path, Path]:
    """Write the flight's photos and its plot file into a folder, and return the paths of both."""
    flight, plots = folder / "simulated-flight", folder / "simulated-plot.geojson"
    if flight.is_dir() and any(flight.iterdir()) and not (flight / "SIMULATED.txt").is_file():
        raise UserError("{folder} holds other files. Choose another folder for the demo.", folder=flight)
    simulated = demo_flight()
    write_stills(simulated, flight)
    write_plots(simulated, plots, "Parcelle simulée")
    return flight, plots
