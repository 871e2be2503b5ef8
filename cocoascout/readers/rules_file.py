"""Rules, from a TOML file. `rules.toml` is a commented copy of the defaults."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cocoascout.core.errors import UserError, why_unreadable
from cocoascout.core.files import read_text
from cocoascout.field.rules import Rules
from cocoascout.field.shapes import NOTHING, Shape, merged
from cocoascout.readers.gis_files import read_records
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.plot_tables import SUFFIXES

DEFAULT_RULES_FILE = Path(__file__).with_name("rules.toml")
RANGES = {
    "removal_m": (1, 200),
    "cordon_m": (1, 200),
    "tree_spacing_m": (1, 20),
    "threshold": (0.001, 1),
    "from_trees": (1, 100_000),
    "rate_per_ha": (0.01, 1e9),
    "reinspect_months": (1, 120),
}
FIGURES = ("removal_m", "cordon_m", "tree_spacing_m", "threshold", "rate_per_ha", "reinspect_months")
WORDS, MAX_WORDS = ("currency", "barrier_crop"), 60


def read_rules(path: Path) -> Rules:
    """Rules that a file leaves out keep their defaults. Anything not understood is refused, never passed over."""
    try:
        written = tomllib.loads("\n".join(read_text(path).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            "{file} cannot be read as rules ({detail}). Write one rule to a line, such as: removal_m = 12.5",
            file=path.name,
            detail=why_unreadable(error),
        ) from error
    if not written:
        raise UserError("{file} holds no rule. Write one to a line, such as: removal_m = 12.5", file=path.name)
    settings = _known(path, written, (*FIGURES, *WORDS, "not_cocoa", "larger"))
    steps, ground = settings.pop("larger", []), settings.pop("not_cocoa", None)
    figures: dict[str, Any] = {
        name: _words(path, name, value) if name in WORDS else _number(path, name, value)
        for name, value in settings.items()
    }
    if "reinspect_months" in figures:
        figures["reinspect_months"] = math.floor(figures["reinspect_months"])
    larger = sorted(_step(path, step) for step in (steps if isinstance(steps, list) else [steps]))
    distances = [figures.get("removal_m", Rules.removal_m), *(removal_m for _, removal_m in larger)]
    if distances != sorted(distances) or len(dict(larger)) < len(larger):
        raise UserError(
            "{file}: each [[larger]] needs more trees than the one before, and a removal_m at least as wide.",
            file=path.name,
        )
    return Rules(**figures, larger=tuple(larger), not_cocoa=NOTHING if ground is None else _ground(path, str(ground)))


def _known(path: Path, table: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in names or name in settings:
            raise UserError(
                '{file}: "{key}" is repeated or is not a rule here. Use: {names}.',
                file=path.name,
                key=key,
                names=", ".join(names),
            )
        settings[name] = value
    return settings


def _number(path: Path, name: str, value: object) -> float:
    low, high = RANGES[name]
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise UserError(
            "{file}: {name} is {value}. It must be a number from {low} to {high}, without quotes.",
            file=path.name,
            name=name,
            value=repr(value),
            low=low,
            high=high,
        )
    return float(value)


def _words(path: Path, name: str, value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_WORDS or not value.isprintable():
        raise UserError(
            "{file}: {name} must be text in quotes, of up to {limit} characters.",
            file=path.name,
            name=name,
            limit=MAX_WORDS,
        )
    return value.strip()


def _step(path: Path, table: object) -> tuple[int, float]:
    step = _known(path, table, ("from_trees", "removal_m")) if isinstance(table, dict) else {}
    if len(step) < 2:
        raise UserError("{file}: each [[larger]] needs from_trees and removal_m.", file=path.name)
    return math.ceil(_number(path, "from_trees", step["from_trees"])), _number(path, "removal_m", step["removal_m"])


def _ground(path: Path, name: str) -> Shape:
    beside = path.parent / Path(name).name
    if not beside.is_file():
        raise UserError("{file} names {other}, which is not in the same folder.", file=path.name, other=beside.name)
    if beside.suffix.lower() not in SUFFIXES:
        read_records(beside)  # refuses a damaged shape, which in a register would be named and left out
    ground = merged([plot.shape for plot in read_plots(beside)])
    if ground.is_empty:
        raise UserError("{file} outlines no area. Draw the ground that is not cocoa as polygons.", file=beside.name)
    return ground
