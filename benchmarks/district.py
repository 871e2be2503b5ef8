"""Times the district map of 1,000 farms: building it from stored results, and opening it in Chromium.

    python benchmarks/district.py [FOLDER]

The results are made up, and kept in FOLDER if one is given. Only the files that a district reads are written.
"""

import hashlib
import json
import shutil
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import psutil
import shapely
from playwright.sync_api import sync_playwright

from cocoascout.core.camera import Camera, Pose
from cocoascout.core.evidence import Cover, Evidence, Mosaic, Site, View
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.surface import Surface
from cocoascout.field.findings import assess
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.record import FieldRecord
from cocoascout.field.plots import Plot
from cocoascout.results.log_copies import COPY_FILE, LOG_FILE, LogCopies
from cocoascout.results.store import writing
from cocoascout.results.stored_work import Source
from cocoascout.results.totals import Totals
from cocoascout.results.written_files import WrittenFiles

VILLAGES, FARMS_EACH, SPACING_M = 40, 25, 150
DISTRICT = LocalFrame(-6.6, 5.8)
GRID = Grid(-110, 110, 1, 220, 220)
BUILD = (
    "import sys, pathlib; from cocoascout.jobs.campaign import DistrictFolder, map_district; "
    "map_district(DistrictFolder(pathlib.Path(sys.argv[1]), name='Benchmark'), {})"
)


def store_farm(folder, centre_m, outbreaks_m, random):
    """4 ha flown over a plot of 1.5 ha, with a GPS error. Returns how many suspects, and of which outbreaks."""
    frame, xy_m = LocalFrame(*DISTRICT.to_lonlat(centre_m + random.normal(0, 1.5, 2))), GRID.centres()
    reach_m = abs(xy_m).max(-1) + 3 * np.sin(xy_m.sum(-1) / 9 + random.uniform(0, 6))
    cover = np.where(reach_m < 100, Cover.JUDGED, Cover.NOT_PHOTOGRAPHED).astype(np.uint8)
    cover[np.linalg.norm(xy_m - random.uniform(-150, 150, 2), axis=-1) < 14] = Cover.BLURRED
    score, seen = np.where(cover == Cover.JUDGED, 0.05, np.nan).astype(np.float32), set()
    for index in np.flatnonzero(abs(outbreaks_m - centre_m).max(1) < 110):
        sick = (np.linalg.norm(xy_m - (outbreaks_m[index] - centre_m), axis=-1) < 6) & (cover == Cover.JUDGED)
        score[sick] = 0.9
        seen |= {(folder.name[:2], index)} if sick.sum() >= 3 else set()
    camera = Camera.from_35mm(4000, 3000, 24)
    views = [View(str(n), f"{n}.JPG", None, camera, Pose(n % 8 * 20, n // 8 * 20, 80, 0), 2, True) for n in range(80)]
    mosaic = Mosaic(GRID, random.bytes(300_000))
    site = Site(
        frame, GRID, score, np.full(GRID.shape, 3), np.full(GRID.shape, 2.0), cover, Surface.level(6), views, mosaic
    )
    identity = hashlib.sha256(folder.name.encode()).hexdigest()[:16]
    evidence = Evidence(identity, folder.name, 1.77e9, "canopy", 0.5, False, True, [site], [], [], {}, None)
    corners = random.uniform(64, 74, 30) * np.exp(2j * np.pi * np.arange(30) / 30) + complex(*centre_m)
    boundary = shapely.Polygon(DISTRICT.to_lonlat(np.column_stack([corners.real, corners.imag])))
    plots = [Plot(f"Plot {folder.name}", boundary)]
    findings, draft = assess(evidence, FieldRecord(plots)), Draft(FieldRecord())
    with writing(folder) as store:
        store.finish(evidence, Source("", "", {}))
    draft.configure(plots=plots)
    LogCopies(folder / LOG_FILE, folder / COPY_FILE).save(draft.entries, findings.model_outlines)
    written = WrittenFiles(folder)
    written.notes["totals"] = asdict(Totals.of(evidence, findings))
    written.save()
    return len(findings.suspects), seen


def store_district(out):
    """Villages of farms that touch, so that neighbouring flights see the same outbreaks."""
    random, sightings, seen = np.random.default_rng(0), 0, set()
    lattice_m = np.stack(np.mgrid[-2:30, -2:30], -1).reshape(-1, 2) * SPACING_M / 6
    for village in range(VILLAGES):
        corner_m = np.array(divmod(village, 5)) * 3000 + random.uniform(0, 2000, 2)
        outbreaks_m = corner_m + random.choice(lattice_m, random.integers(2, 90), replace=False)
        for farm in range(FARMS_EACH):
            centre_m = corner_m + np.array(divmod(farm, 5)) * SPACING_M
            count, outbreaks = store_farm(out / f"{village:02d}-{farm:02d}", centre_m, outbreaks_m, random)
            sightings, seen = sightings + count, seen | outbreaks
    print(f"Stored {sightings} sightings of {len(seen)} outbreaks")


def build(out):
    started_s, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", BUILD, out])
    while process.poll() is None:
        try:
            peak, cpu_s = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            process.wait(0.05)
        except (psutil.TimeoutExpired, psutil.NoSuchProcess):
            continue
    summary = json.loads((out / "campaign.json").read_bytes())
    print(f"Mapped {summary['flights']} flights and {sum(summary['suspects'].values())} outbreaks")
    print(f"Built in {time.perf_counter() - started_s:.1f} s ({cpu_s:.1f} s of CPU), at most {peak / 1e6:.0f} MB")


def children_cpu_s():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def open_map(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page()
        page.wait_for_timeout(3000)  # the browser's own start is not the page's
        started_s, before_s = time.perf_counter(), children_cpu_s()
        page.goto(path.as_uri())
        page.wait_for_selector("tbody tr")
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        print(f"Opened in {time.perf_counter() - started_s:.2f} s ({children_cpu_s() - before_s:.2f} s of CPU)")
        print(f"The page is {path.stat().st_size / 1e6:.1f} MB")
        browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve()
        if not any(out.glob("*/summary.json")):
            store_district(out)
        build(out)
        open_map(out / "map.html")
