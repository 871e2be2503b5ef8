"""Surveys one job and one ten times as large, each as a single stretch of ground, and compares time and peak memory.

python -m benchmarks.scaling photos            simulated flights over 2 and 20 ha
python -m benchmarks.scaling video             the same, filmed
python -m benchmarks.scaling mosaic FILE.tif   a real orthomosaic, and ten copies of it side by side
"""

import argparse
import math
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks.survey import survey
from cocoascout.core.parallel import ordered_map
from cocoascout.missions.simulated.card_writer import write_stills
from cocoascout.missions.simulated.farm import Outbreak, grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from tests.missions.makers import srt

SMALLER_HA, TIMES = 2, 10
OUTBREAKS_PER_HA = 2
FRAMES_PER_S = 5


def flight_over(hectares: int, **options: object) -> SimulatedFlight:
    side_m = 100 * math.sqrt(hectares)
    places_m = np.random.default_rng(0).uniform(-side_m / 2, side_m / 2, (OUTBREAKS_PER_HA * hectares, 2))
    farm = grow_farm(1, side_m=side_m, m_per_px=0.08, outbreaks=[Outbreak(*xy_m, 5) for xy_m in places_m])
    return SimulatedFlight(farm, **options)


def write_photos(folder: Path, times: int) -> None:
    write_stills(flight_over(SMALLER_HA * times), folder)


def write_video(folder: Path, times: int) -> None:
    flight = flight_over(SMALLER_HA * times, size_px=(1280, 720), speed_m_s=15)
    times_s = np.arange(0, flight.duration_s, 1 / FRAMES_PER_S).tolist()
    with av.open(folder / "DJI_0001.MP4", "w") as video:
        stream = video.add_stream("libx264", FRAMES_PER_S, {"preset": "ultrafast", "g": str(FRAMES_PER_S)})
        stream.width, stream.height = flight.size_px
        for rgb in ordered_map(flight.render, times_s):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(rgb)))
        video.mux(stream.encode())
    cue = "[latitude: {0.lat:.7f}] [longitude: {0.lon:.7f}] [rel_alt: {0.height_above_takeoff_m:.1f} abs_alt: 0]"
    (folder / "DJI_0001.SRT").write_text(srt([(time_s, cue.format(flight.fix(time_s))) for time_s in times_s]))


def write_mosaic(original: Path, folder: Path, times: int) -> None:
    with rasterio.open(original) as source:
        bands, profile = source.read(), source.profile
    (_, height, width), columns = bands.shape, min(times, 5)
    profile |= {"width": width * columns, "height": height * (times // columns), "BIGTIFF": "YES"}
    with rasterio.open(folder / "mosaic.tif", "w", **profile) as mosaic:
        for row, column in np.ndindex(times // columns, columns):
            mosaic.write(bands, window=Window(column * width, row * height, width, height))


def main(write: Callable[[Path, int], None]) -> None:
    costs = []
    for times in (1, TIMES):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), times)
            if not costs:
                survey(Path(folder))  # fills the cache of weights
            cost, summary = survey(Path(folder))
        costs.append(cost)
        print(f"{summary['views']} views, {summary['judged_ha']:.1f} ha: {cost}; {summary['seconds']}", flush=True)
    small, large = costs
    by_clock, by_processor = large.seconds / small.seconds, large.processor_s / small.processor_s
    print(f"{by_clock:.1f} times as long, and {by_processor:.1f} times in processor time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=("photos", "video", "mosaic"))
    parser.add_argument("file", type=Path, nargs="?", help="the orthomosaic")
    arguments = parser.parse_args()
    if arguments.job == "mosaic" and not arguments.file:
        parser.error("mosaic needs a GeoTIFF")
    main({"photos": write_photos, "video": write_video, "mosaic": partial(write_mosaic, arguments.file)}[arguments.job])
