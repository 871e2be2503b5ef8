"""What a watch leaves beside the results: its alerts that had no position, and a mark until it has ended."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely

from cocoascout.core.errors import UserError, is_damage
from cocoascout.core.files import read_bytes, replacing, write_text
from cocoascout.field.shapes import Shape
from cocoascout.mapping.paper import render
from cocoascout.missions.values import UTC_NAME, unix_s

UNFINISHED_FILE = ".watching"
FOLDER, LIST_FILE, PAGE_FILE = "alerts", "alerts.json", "index.html"
VERSION = 1


@dataclass(frozen=True)
class SavedAlert:
    id: str
    """When it was raised, in UTC."""
    number: int
    outline: Shape | None = None
    """In its whole picture, in the units of `Features.xy`. None if version 0.1.0 raised it."""
    lonlat: tuple[float, float] | None = None
    suspect: str | None = None
    """The id of the one that it has joined."""

    @property
    def at_s(self) -> float:
        return unix_s(self.id, UTC_NAME) or 0.0


@dataclass(frozen=True)
class AlertFolder:
    results: Path

    @property
    def path(self) -> Path:
        return self.results / FOLDER

    @property
    def page(self) -> Path:
        return self.path / PAGE_FILE

    @property
    def maps(self) -> list[Path]:
        """One picture map for each watch."""
        return sorted(self.path.glob("map-*.jpg"))

    @property
    def whole_pictures(self) -> list[Path]:
        """Of each alert, and a few of the rest of the flight. A card is known by them."""
        return sorted(self.path.glob("whole/*.jpg"))

    def picture(self, name: str) -> Path:
        return self.path / f"{name}.jpg"

    def whole_picture(self, name: str) -> Path:
        return self.path / "whole" / f"{name}.jpg"

    def alerts(self) -> list[SavedAlert]:
        if not (path := self.path / LIST_FILE).exists():
            return [SavedAlert(file.stem, number) for number, file in enumerate(sorted(self.path.glob("2*Z.jpg")), 1)]
        try:
            data = json.loads(read_bytes(path))
            if data["version"] > VERSION:
                raise UserError("{file} was written by a newer cocoascout. Update this one.", file=path)
            return [_alert(**item) for item in data["alerts"]]
        except Exception as error:
            if is_damage(error) or isinstance(error, shapely.errors.ShapelyError):
                raise UserError("{file} is damaged. Restore it from a copy.", file=path) from error
            raise

    def save(self, alerts: Sequence[SavedAlert]) -> None:
        """Their pictures must be written first."""
        listed = [vars(alert) | {"outline": alert.outline and alert.outline.wkt} for alert in alerts]
        self.path.mkdir(exist_ok=True)
        write_text(self.path / LIST_FILE, json.dumps({"version": VERSION, "alerts": listed}, indent=1))
        write_text(self.page, render("alerts.html", alerts=alerts, maps=[path.name for path in self.maps]))

    def write(self, path: Path, jpeg: bytes) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(jpeg)


def _alert(*, id: str, number: int, outline: str | None, lonlat: list[float] | None, suspect: str | None) -> SavedAlert:
    if not (id.isalnum() and unix_s(id, UTC_NAME)):
        raise ValueError("an id names a file, so it must be a time and nothing else")
    position = (float(lonlat[0]), float(lonlat[1])) if lonlat else None
    return SavedAlert(id, int(number), shapely.from_wkt(outline), position, suspect)
