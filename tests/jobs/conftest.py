import shutil
from types import SimpleNamespace

import pytest

from cocoascout.jobs.survey import run_survey
from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight


@pytest.fixture(scope="session")
def flown(tmp_path_factory):
    """A simulated flight across the prime meridian, over one outbreak, and its results. Do not change them."""
    folder = tmp_path_factory.mktemp("flown")
    flight = SimulatedFlight(grow_farm(12, outbreaks=[Outbreak(10, 5, 6)]), seed=12, lon=-0.0001)
    times_s = write_stills(flight, folder / "card")
    write_plots(flight, folder / "plots.geojson")
    findings = run_survey(folder / "card", folder / "results", plots=folder / "plots.geojson")
    paths = {"card": folder / "card", "plots": folder / "plots.geojson", "results": folder / "results"}
    return SimpleNamespace(flight=flight, times_s=times_s, findings=findings, **paths)


@pytest.fixture
def card_copy(flown, tmp_path):
    return shutil.copytree(flown.card, tmp_path / "card")
