"""What a large register and a large sheet cost, for the whole process.

Run from the checkout: python -m benchmarks.register
"""

import tempfile
from pathlib import Path

import numpy as np
import shapely

from benchmarks.redraw import RUNS, make_survey, timed
from cocoascout.field.plots import Plot
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import degrees

PLOTS, ROWS, CORNERS, SPACING_M = 20_000, 5000, 20, 160


def make_register():
    """Plots of about 1.5 ha on a lattice, of which one lies under the flight."""
    ring_m = 70 * np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS)
    plots = []
    for number in range(PLOTS):
        corners_m = ring_m + complex(*divmod(number, 141)) * SPACING_M
        shape = degrees(shapely.Polygon(np.column_stack([corners_m.real, corners_m.imag])))
        details = (
            ("code_producteur", f"C{number}"),
            ("village", f"Village {number // 400}"),
            ("tel", f"07{number:08}"),
        )
        plots.append(Plot(f"P-{number}", shape, f"Producteur {number}", details))
    return plots


def verdicts(folder, sheet, lines):
    sheet.write_text("\n".join(lines), encoding="utf-8")
    return "-m", "cocoascout", "verdicts", folder, sheet


def main():
    floor_s = timed([("-c", "import folium, geopandas, pyogrio, pyproj, shapely")] * RUNS)[1]
    print(f"Importing the libraries alone: {floor_s:.2f} s of CPU")
    with tempfile.TemporaryDirectory() as scratch:
        folder, plots = Path(scratch, "results"), make_register()
        ids = [suspect.id for suspect in make_survey(folder, 4, 20, 1).suspects]
        ResultsFolder(folder).redraw(plots=plots)
        visits = [f"{ids[n % len(ids)]},confirmed,visit {n}" for n in range(ROWS)]
        finds = [f"new,confirmed,{plot.shape.centroid.y},{plot.shape.centroid.x}" for plot in plots[-ROWS:]]
        jobs = {
            "One verdict": [
                verdicts(folder, Path(scratch, f"{name}.csv"), ["id,verdict", f"{name},rejected"])
                for name in ids[:RUNS]
            ],
            f"{ROWS} visits": [verdicts(folder, Path(scratch, "visits.csv"), ["id,verdict,note", *visits])],
            f"{ROWS} new outbreaks": [verdicts(folder, Path(scratch, "finds.csv"), ["id,verdict,lat,lon", *finds])],
        }
        print(f"With {PLOTS} plots        wall s  CPU s  over imports")
        for name, commands in jobs.items():
            wall_s, cpu_s = timed(commands)
            print(f"{name:22} {wall_s:7.2f} {cpu_s:6.2f} {cpu_s / floor_s if floor_s else 0:12.1f}x")


if __name__ == "__main__":
    main()
