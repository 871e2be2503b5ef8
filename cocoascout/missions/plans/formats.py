"""The kinds of mission file, by extension."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.files import replacing
from cocoascout.missions.plans import dji_fly, dji_pilot, mavlink_missions
from cocoascout.missions.plans.pattern import Pattern
from cocoascout.missions.plans.sorties import Sortie


@dataclass(frozen=True)
class Format:
    encode: Callable[[Sortie, Pattern], bytes]
    waypoint_per_photo: bool = False


def _kmz(sortie: Sortie, pattern: Pattern) -> bytes:
    enterprise = pattern.aircraft.enterprise
    return dji_pilot.kmz(sortie, pattern, enterprise) if enterprise else dji_fly.kmz(sortie, pattern)


FORMATS = {
    ".kmz": Format(_kmz, waypoint_per_photo=True),
    ".plan": Format(mavlink_missions.qgc_plan),
    ".waypoints": Format(mavlink_missions.waypoints),
}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise UserError(
            "{file} must end in .kmz (DJI), .plan (QGroundControl) or .waypoints (Mission Planner).", file=path.name
        )
    return FORMATS[path.suffix.lower()]


def write_sorties(sorties: Sequence[Sortie], pattern: Pattern, out: Path) -> list[Path]:
    """The first flight goes in `out`, and any others beside it."""
    paths = [out, *(out.with_stem(f"{out.stem}-{n}-of-{len(sorties)}") for n in range(2, len(sorties) + 1))]
    out.parent.mkdir(parents=True, exist_ok=True)
    for sortie, path in zip(sorties, paths):
        with replacing(path) as scratch:
            scratch.write_bytes(format_of(out).encode(sortie, pattern))
    return paths
