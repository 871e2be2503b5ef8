"""How long a verdict takes to reach the map, for the whole process, and how large the map is.

Run from the checkout: python -m benchmarks.redraw
The surveys are made up, with foliage-like noise for pictures, so that no model is needed.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from cocoascout.core.evidence import Mosaic
from cocoascout.core.geo import Grid
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.stored_work import Source
from cocoascout.seeing.check import check_picture
from cocoascout.survey.working_pictures import prepare
from tests.mapping.farms import make_evidence, make_plot, make_site

JOBS = ((1, 5, 1), (4, 20, 4), (10, 50, 10), (10, 500, 1000))
"""Hectares, suspects and plots."""
MARGIN_M = 30
RUNS = 3


def foliage(width, height):
    noise = np.random.default_rng(0).normal((70, 110, 50), 30, (height // 2, width // 2, 3))
    return Image.fromarray(noise.clip(0, 255).astype(np.uint8)).resize((width, height))


def make_survey(folder, hectares, suspects, plots):
    half_m = round(50 * hectares**0.5)
    axis = np.linspace(-half_m, half_m, int(np.ceil(suspects**0.5)))
    patches = [(x, y, 2 + index % 3) for index, (x, y) in enumerate(np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2))]
    site = make_site(patches[:suspects], half_m=half_m + MARGIN_M)
    side_px, jpeg = min(site.grid.rows * 5, 4000), io.BytesIO()
    foliage(side_px, side_px).save(jpeg, "JPEG", quality=75)
    fine = Grid(site.grid.west_m, site.grid.north_m, site.grid.rows * site.grid.cell_m / side_px, side_px, side_px)
    evidence = make_evidence(replace(site, mosaic=Mosaic(fine, jpeg.getvalue())))
    picture = prepare(check_picture(np.asarray(foliage(1200, 900))))
    folder = ResultsFolder(folder)
    with folder.surveying() as store:
        for view in site.views:
            store.add_picture(view.key, picture)
        folder.save_survey(store, evidence, Source(flight="", run="", stand_ins={}))
    edges = np.linspace(-half_m, half_m, int(np.ceil(plots**0.5)) + 1)
    boxes = [(w, s, e, n) for w, e in pairwise(edges) for s, n in pairwise(edges)]
    folder.redraw(plots=[make_plot(f"Plot {index}", box) for index, box in enumerate(boxes[:plots])])
    return folder.findings


def timed(commands):
    """The least wall-clock and processor seconds of a few runs. Windows reports no processor time."""
    runs = []
    for arguments in commands:
        start_s, before = time.perf_counter(), os.times()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        runs.append((time.perf_counter() - start_s, sum(os.times()[2:4]) - sum(before[2:4])))
    return np.min(runs, axis=0)


def main():
    floor = timed([("-c", "import folium, geopandas, pyogrio, pyproj, shapely")] * RUNS)
    print(f"Importing the libraries alone: {floor[0]:.2f} s, {floor[1]:.2f} s of CPU")
    print("  ha  suspects  plots  wall s  CPU s  over imports  map MB")
    for hectares, suspects, plots in JOBS:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "results")
            findings = make_survey(folder, hectares, suspects, plots)
            sheets = [Path(scratch, f"{suspect.id}.csv") for suspect in findings.suspects[:RUNS]]
            for sheet in sheets:
                sheet.write_text(f"id,verdict\n{sheet.stem},confirmed\n", encoding="utf-8")
            wall_s, cpu_s = timed([("-m", "cocoascout", "verdicts", folder, sheet) for sheet in sheets])
            ratio = cpu_s / floor[1] if floor[1] else wall_s / floor[0]
            size_mb = (folder / "map.html").stat().st_size / 1e6
            counts = f"{hectares:4} {len(findings.suspects):9} {plots:6}"
            print(f"{counts} {wall_s:7.2f} {cpu_s:6.2f} {ratio:12.1f}x {size_mb:7.1f}")


if __name__ == "__main__":
    main()
