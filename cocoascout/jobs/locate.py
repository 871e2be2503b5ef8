"""Places pixels of a surveyed flight or orthomosaic on the ground, also those of frames that were not needed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array, Rgb
from cocoascout.core.camera import Pose
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover, Evidence, Site, View
from cocoascout.core.matching import Features, detect
from cocoascout.core.parallel import ordered_map
from cocoascout.missions.card import picture_source
from cocoascout.missions.orthomosaics.georeference import Georeference
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import Store, reading
from cocoascout.results.stored_work import Source
from cocoascout.seeing.check import LEAST_SIDE_PX
from cocoascout.survey.align.resect import resect

SAME_FRAME_S = 0.015
STRAIGHT_DEG, STRAIGHT_S = 8.0, 6.0
"""Between two sampled frames this alike in heading and close in time, a pose can be interpolated."""


@dataclass(frozen=True)
class Pixel:
    file: str
    """The path within the flight."""
    time_s: float | None
    """Seconds into a video; None for a photo."""
    x: float
    y: float


@dataclass(frozen=True)
class _Moment:
    """A frame that is asked about, with the placed views nearest to it."""

    file: str
    time_s: float | None
    site: Site
    near: list[tuple[View, Features]]


def locate(results: Path | str, pixels: Sequence[Pixel]) -> Array:
    """Longitude and latitude of each pixel; NaN where the survey cannot tell."""
    rows_at: dict[tuple[str, float | None], list[int]] = {}
    for row, pixel in enumerate(pixels):
        rows_at.setdefault((pixel.file, pixel.time_s), []).append(row)
    lonlat = np.full((len(pixels), 2), np.nan)
    with reading(Path(results)) as store:
        evidence, source = ResultsFolder(results).evidence, store.source()
        if evidence.closeups or source is None:
            return lonlat
        if source.orthomosaics:
            return _in_orthomosaics(pixels, source.orthomosaics)
        with picture_source(Path(source.flight)) as picture:
            placings = ordered_map(partial(_place, picture), _moments(rows_at, evidence, source, store))
            for rows, placed in zip(rows_at.values(), placings):
                if placed:
                    (site, view), xy_px = placed, np.array([(pixels[row].x, pixels[row].y) for row in rows])
                    xy_m = site.place(view, xy_px)
                    known = view.camera.sees(xy_px) & np.isfinite(xy_m).all(1)
                    lonlat[np.array(rows)[known]] = site.frame.to_lonlat(xy_m[known])
    return lonlat


def _in_orthomosaics(pixels: Sequence[Pixel], places: Mapping[str, Georeference]) -> Array:
    lonlat, spelt = np.full((len(pixels), 2), np.nan), _speller(places)
    for row, pixel in enumerate(pixels):
        place = places.get(spelt(pixel.file) or "")
        if place and 0 <= pixel.x <= place.width_px and 0 <= pixel.y <= place.height_px:
            lonlat[row] = place.to_lonlat((pixel.x, pixel.y))
    return lonlat


def _speller(files: Collection[str]) -> Callable[[str], str | None]:
    """Finds the file that a typed path means."""
    spelling = {file.casefold(): file for file in files} | {file: file for file in files}

    def spelt(typed: str) -> str | None:
        path = typed.replace("\\", "/").removeprefix("./")
        return spelling.get(path) or spelling.get(path.casefold())

    return spelt


def _moments(
    asked: Iterable[tuple[str, float | None]], evidence: Evidence, source: Source, store: Store
) -> Iterator[_Moment | None]:
    by_key = {v.key: (site, v) for site in evidence.sites for v in site.views if v.fault != Cover.OUT_OF_SCALE}
    by_file = {file: [by_key[key]] for file, key in source.stand_ins.items() if key in by_key}
    for site, view in by_key.values():
        by_file.setdefault(view.file, []).append((site, view))
    spelt = _speller(by_file)
    for typed, time_s in asked:
        file = spelt(typed)
        if file is None or (time_s is None and by_file[file][0][1].time_s is not None):
            yield None
            continue
        nearest = sorted(by_file[file], key=lambda entry: abs((entry[1].time_s or 0) - (time_s or 0)))[:2]
        site, first = nearest[0]
        near = [(view, store.features(view.key)) for other, view in nearest if other is site]
        yield _Moment(file, None if first.time_s is None else time_s, site, near)


def _place(picture: Callable[[str, float | None, int], Rgb], moment: _Moment | None) -> tuple[Site, View] | None:
    if moment is None:
        return None
    nearest = moment.near[0][0]
    if nearest.file == moment.file and abs((nearest.time_s or 0) - (moment.time_s or 0)) < SAME_FRAME_S:
        return moment.site, nearest
    try:
        features = detect(picture(moment.file, moment.time_s, LEAST_SIDE_PX))
        pose = resect(features, nearest.camera, moment.near, moment.site.surface)
    except (UserError, OSError):  # the card has gone back into the drone, or the time is past the end
        pose = None
    pose = pose or _between([view for view, _ in moment.near], moment.time_s)
    return (moment.site, replace(nearest, pose=pose)) if pose else None


def _between(views: list[View], time_s: float | None) -> Pose | None:
    times_s = [view.time_s for view in views if view.time_s is not None]
    if time_s is None or len(times_s) < 2 or not min(times_s) <= time_s <= max(times_s) < min(times_s) + STRAIGHT_S:
        return None
    first, second = (np.array(astuple(view.pose)) for view in views)
    change = second - first
    change[3] = (change[3] + 180) % 360 - 180
    share = (time_s - times_s[0]) / (times_s[1] - times_s[0])
    return Pose(*(first + share * change).tolist()) if abs(change[3]) < STRAIGHT_DEG else None
