import io
import json
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from cocoascout.core.progress import silent
from cocoascout.jobs.survey import run_survey
from cocoascout.missions.simulated.card_writer import write_plots, write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.web.access import Access
from cocoascout.web.app import create_app, running
from cocoascout.web.job_queue import Queue, State
from cocoascout.web.job_tasks import perform
from cocoascout.web.library import Library, SurveySettings
from cocoascout.web.server import serving
from tests.jobs.redness import Redness

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def farm(tmp_path_factory):
    """A simulated flight over two outbreaks, and what the command line makes of it. Do not change them."""
    folder = tmp_path_factory.mktemp("farm")
    grown = grow_farm(4, side_m=50, outbreaks=[Outbreak(-14, 12, 6), Outbreak(14, -13, 5)])
    flight = SimulatedFlight(grown, seed=4)
    card, plots, results = folder / "Ferme N'Guessan", folder / "plots.geojson", folder / "results"
    write_stills(flight, card)
    write_plots(flight, plots, "Bouaflé 1")
    steps = {}
    findings = run_survey(card, results, plots=plots, progress=lambda step, done, total: steps.setdefault(step))
    ids = [suspect.id for suspect in sorted(findings.suspects, key=lambda s: -s.area_m2) if suspect.plot]
    return SimpleNamespace(card=card, plots=plots, results=results, findings=findings, ids=ids, steps=list(steps))


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "home")


@pytest.fixture
def client(library):
    return create_app(library.home, Access()).test_client()


@pytest.fixture
def url(library):
    with running(library.home, Access(), 0) as address:
        yield address


@pytest.fixture
def pages_url(library):
    """The pages with no worker behind them: `work` does each job."""
    with serving(create_app(library.home, Access()), Access(), 0) as address:
        yield address


@pytest.fixture
def paper_model(monkeypatch):
    monkeypatch.setattr("cocoascout.jobs.survey.load_model", lambda *_: Redness())


@pytest.fixture
def entry(library, farm):
    """A finished survey in the library."""
    added = library.surveys.add(SurveySettings(farm.card.name, flight=str(farm.card)))
    shutil.copytree(farm.results, added.results)
    return added


@pytest.fixture
def work(library):
    """Do the next job here and now, as the worker would."""

    def do_next():
        queue = Queue(library.home)
        job = queue.next()
        perform(library.home, job, silent)
        queue.end(job.id, State.DONE)

    return do_next


@pytest.fixture
def begin(client):
    """Announce an upload of {path: size}."""

    def announce(sizes, **fields):
        listing = json.dumps({"files": [{"path": p, "size": size, "modified_ms": 1} for p, size in sizes.items()]})
        return client.post("/uploads", data={"name": "A", "listing": (io.BytesIO(listing.encode()), "blob"), **fields})

    return announce
