"""The alerts of the picture map: one for each outbreak however often it is flown over, saved with its pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from cocoascout.core.arrays import Array
from cocoascout.core.camera import to_pixels
from cocoascout.core.evidence import Site, View
from cocoascout.core.jpeg import from_jpeg, to_jpeg
from cocoascout.core.matching import detect
from cocoascout.field.outbreaks import deepest_point, find_outbreaks, support
from cocoascout.field.shapes import Shape, distance_m, merged, polygons, to_degrees
from cocoascout.field.suspects import Suspect
from cocoascout.results.store import Store
from cocoascout.results.watch_files import AlertFolder, SavedAlert
from cocoascout.stream.clock import now_s
from cocoascout.stream.overlay import closer_look
from cocoascout.stream.picture_map import Marks, drawn
from cocoascout.stream.recording import utc_name
from cocoascout.stream.sightings import FeaturesOf, Sighting, frame_of
from cocoascout.survey import choose

AGREEING_VIEWS = 2
SAME_OUTBREAK_M = 8.0
"""An outbreak comes into view piece by piece. A piece this near to an earlier alert raises no new one."""
GROUND_SAMPLES = 6
GROWN = 1.3
"""An alert's picture, and the samples of the ground, are saved again when what they stand for has grown so much."""


@dataclass(eq=False)
class LooseAlert:
    saved: SavedAlert
    sighting: Sighting | None
    jpeg: bytes
    view_key: str | None = None
    """Of the picture that shows it best. None if an earlier watch raised it."""
    is_standing: bool = True
    """Later views can clear it, or show that it is part of another."""
    is_told: bool = False

    def ground_on(self, sites: Sequence[Site], features_of: FeaturesOf) -> Shape | None:
        """In degrees, on sites that have positions."""
        for site in sites:
            if self.sighting and (ground_m := self.sighting.ground_in(site, features_of)):
                return to_degrees(site.frame, ground_m)
        return None

    def join(self, ground: Shape, suspects: Sequence[Suspect]) -> None:
        """Take its position, and the suspect that is there, if one is."""
        near = [suspect for suspect in suspects if distance_m(suspect.outline, ground) <= SAME_OUTBREAK_M]
        nearest = min(near, key=lambda suspect: distance_m(suspect.outline, ground.centroid), default=None)
        lonlat = round(ground.centroid.x, 7), round(ground.centroid.y, 7)
        self.saved = replace(self.saved, lonlat=lonlat, suspect=nearest.id if nearest else None)


def read_alerts(folder: AlertFolder) -> list[LooseAlert]:
    alerts = []
    for saved in folder.alerts():
        whole, picture = folder.whole_picture(saved.id), folder.picture(saved.id)
        is_findable = saved.outline and whole.exists()
        sighting = Sighting(detect(from_jpeg(whole.read_bytes())), saved.outline) if is_findable else None
        alerts.append(LooseAlert(saved, sighting, picture.read_bytes() if picture.exists() else b"", is_told=True))
    return alerts


class LooseAlerts:
    """Any thread may read `standing` and `picture_map`. The rest is for the store's."""

    def __init__(self, folder: AlertFolder, store: Store, threshold: float) -> None:
        self._folder, self._store, self._threshold = folder, store, threshold
        self._all = read_alerts(folder)
        self.standing = list(self._all)
        self.picture_map: bytes | None = None
        self._watch_name, self._listed = utc_name(now_s()), [alert.saved for alert in self._all]
        self._is_listed, self._sampled_from = True, 0

    @property
    def unplaced(self) -> int:
        return sum(alert.is_standing and alert.saved.suspect is None for alert in self._all)

    def follow(self, pieces: Sequence[Site]) -> None:
        marks = [self._marks(site) for site in pieces]
        marked = {number for of_piece in marks for number in of_piece}
        for alert in self._all:
            alert.is_standing = alert.view_key is None or alert.saved.number in marked
        self.picture_map = to_jpeg(drawn(list(zip(pieces, marks))), 80)
        self._folder.write(self._folder.picture(f"map-{self._watch_name}"), self.picture_map)
        views = [view for site in pieces for view in site.views]
        if len(views) > GROWN * self._sampled_from:
            self._sampled_from = len(views)
            for number, view in enumerate(views[:: -math.ceil(len(views) / GROUND_SAMPLES)]):
                self._folder.write(
                    self._folder.whole_picture(f"{self._watch_name}-{number}"), self._store.jpeg(view.key)
                )
        self._is_listed = False

    def join(self, sites: Sequence[Site], suspects: Sequence[Suspect]) -> None:
        """Look for each on the ground that has positions, and save the list. Only then is a new one `standing`."""
        standing = [alert for alert in self._all if alert.is_standing]
        for alert in standing:
            if ground := alert.ground_on(sites, self._store.features):
                alert.join(ground, suspects)
        listed = [alert.saved for alert in standing]
        if listed != self._listed or not self._is_listed:
            self._folder.save(listed)
            self._listed, self._is_listed = listed, True
        self.standing = standing

    def _marks(self, site: Site) -> Marks:
        grounds_m = {
            alert: alert.sighting.ground_in(site, self._store.features) for alert in self._all if alert.sighting
        }
        marks: dict[int, Shape] = {}
        for outbreak_m in _outbreaks_m(site, self._threshold):
            known = (
                alert for alert, ground_m in grounds_m.items() if shapely.dwithin(ground_m, outbreak_m, SAME_OUTBREAK_M)
            )
            if (alert := next(known, None)) is None:
                self._picture(alert := self._new_alert(), site, outbreak_m)
                self._all.append(alert)
            elif alert.view_key and alert.saved.number not in marks:
                self._picture(alert, site, outbreak_m)
            marks[alert.saved.number] = merged([outbreak_m, *filter(None, [marks.get(alert.saved.number)])])
        return marks

    def _new_alert(self) -> LooseAlert:
        last = self._all[-1].saved if self._all else None
        at_s = max(now_s(), last.at_s + 0.002) if last else now_s()  # its time is its id
        return LooseAlert(SavedAlert(utc_name(at_s), last.number + 1 if last else 1), None, b"")

    def _picture(self, alert: LooseAlert, site: Site, outbreak_m: Shape) -> None:
        """The first glimpse is at a picture's edge, so it is cut again whenever a better view comes."""
        middle_m = shapely.get_coordinates(deepest_point(outbreak_m))
        view = min(site.views, key=lambda view: _off_centre(view, site, middle_m))
        size_px = view.camera.size_px

        def in_picture(xy_m: Array) -> Array:
            return np.asarray((to_pixels(view.camera, view.pose, site.surface, xy_m) - size_px / 2) / size_px.max())

        nearby_m = outbreak_m & shapely.multipoints(choose.outline_m(view, site.surface)).convex_hull
        outline = merged(polygons(shapely.make_valid(shapely.transform(nearby_m, in_picture)) & frame_of(view)))
        before = alert.saved.outline
        has_grown = before is None or outline.area > GROWN * before.area
        if view.key == alert.view_key and not has_grown:
            return
        whole = self._store.jpeg(view.key)
        jpeg = to_jpeg(closer_look(from_jpeg(whole), outline), 85)
        self._folder.write(self._folder.whole_picture(alert.saved.id), whole)
        self._folder.write(self._folder.picture(alert.saved.id), jpeg)
        alert.sighting = Sighting(self._store.features(view.key), outline, {view.key: outline})
        alert.saved, alert.jpeg, alert.view_key = replace(alert.saved, outline=outline), jpeg, view.key


def _off_centre(view: View, site: Site, xy_m: Array) -> float:
    """A half at the picture's edge."""
    shares = to_pixels(view.camera, view.pose, site.surface, xy_m) / view.camera.size_px
    return float(np.nan_to_num(np.abs(shares - 0.5).max(), nan=np.inf))


def _outbreaks_m(site: Site, threshold: float) -> list[Shape]:
    """Those that several views agree on, with pieces that lie close together as one."""
    outlines_m = find_outbreaks(site.grid, site.score, threshold, crown=site.crown)
    agreed_m = [outline_m for outline_m in outlines_m if support(site, outline_m).views >= AGREEING_VIEWS]
    groups_m = polygons(merged(shapely.buffer(np.array(agreed_m, object), SAME_OUTBREAK_M / 2)))
    return [merged([outline_m for outline_m in agreed_m if group_m.intersects(outline_m)]) for group_m in groups_m]
