import os
from pathlib import Path

import pytest

from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from tests.windows.laptop import Laptop


@pytest.fixture(scope="session")
def laptop(tmp_path_factory):
    if "COCOASCOUT_UNZIPPED" not in os.environ:
        pytest.skip('these need the zip and Wine: see ".ci/windows"')
    return Laptop(Path(os.environ["COCOASCOUT_UNZIPPED"]), tmp_path_factory.mktemp("laptop"))


@pytest.fixture(scope="session")
def card(laptop, tmp_path_factory):
    """A simulated flight over two outbreaks, in drive E:, with its plot file beside it."""
    folder = tmp_path_factory.mktemp("flight") / "card"
    grown = grow_farm(4, side_m=50, outbreaks=[Outbreak(-14, 12, 6), Outbreak(14, -13, 5)])
    flight = SimulatedFlight(grown, seed=4)
    write_stills(flight, folder / "DCIM")
    write_plots(flight, folder.with_name("parcelles é.geojson"), "Bouaflé 1")
    laptop.insert("e:", folder)
    return folder
