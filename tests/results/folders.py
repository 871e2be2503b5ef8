"""Results folders made from hand-built evidence, and short ways to enter things in them."""

import json
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.orders import work_orders
from cocoascout.readers.verdict_sheets import read_verdict_sheet
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import read_picture
from cocoascout.results.stored_work import Source
from cocoascout.seeing.check import check_picture
from cocoascout.survey.working_pictures import prepare
from tests.mapping.farms import FRAME, make_evidence


@cache
def green_picture():
    return prepare(check_picture(np.full((300, 400, 3), (50, 110, 50), np.uint8)))


def surveyed(path, evidence=None, plots=None, rules=None):
    """As if a flight had been surveyed into the folder, for the first time or again."""
    folder, evidence = ResultsFolder(path), evidence or make_evidence()
    with folder.surveying() as store:
        for view in (view for site in evidence.sites for view in site.views):
            store.add_picture(view.key, green_picture())
        evidence = replace(evidence, picture=partial(read_picture, path))
        folder.save_survey(store, evidence, Source("", "", {}), plots=plots, rules=rules)
    return folder


def say(folder, *arguments, **details):
    """Record one verdict, as a page does."""
    return folder.record_verdicts([Verdict(*arguments, **details)])


def imported(folder, *lines, name="sheet.csv"):
    """Record a sheet with these lines."""
    path = folder.path.parent / name
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder.record_sheet(read_verdict_sheet(path))


def told(messages):
    return " ".join(map(str, messages))


def ordered(folder):
    """The ids of the outbreaks that the orders rest on, as a new program would find them."""
    return {suspect.id for order in work_orders(ResultsFolder(folder.path).findings) for suspect in order.outbreaks}


def summary(folder):
    return json.loads((folder.path / "summary.json").read_bytes())


def lonlat(east_m, north_m):
    return tuple(FRAME.to_lonlat((east_m, north_m)).round(7).tolist())


def lat_lon(east_m, north_m):
    """As two cells of a sheet."""
    return "{1},{0}".format(*lonlat(east_m, north_m))
