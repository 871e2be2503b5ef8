"""Labelled pictures as users bring them: class folders, or a table of labels or boxes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.frames import Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.core.tables import Row, fold, read_table
from cocoascout.models.pictures import pictures_in
from cocoascout.models.training.inspection import Inspection, inspect_pictures, near_duplicates

TABLES = ("labels.csv", "labels.xlsx", "boxes.csv", "boxes.xlsx")
REQUIRED = {
    "file": ("filename", "image", "path", "photo", "fichier"),
    "label": ("class", "classe", "étiquette", "diagnosis", "diagnostic"),
}
EDGES = {"x0": ("xmin",), "y0": ("ymin",), "x1": ("xmax",), "y1": ("ymax",)}
GROUPS = {"group": ("groupe",), "farm": ("ferme", "plantation", "site"), "flight": ("vol",), "date": ()}
OPTIONAL = {**EDGES, **GROUPS, "part": ("organe", "partie"), "duplicate_group": ()}
HEALTHY = ("healthy", "sain", "saine", "sains", "saines", "normal", "negative")
BoxPx = tuple[float, float, float, float]


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    label: str
    group: str = ""
    box_px: BoxPx | None = None
    part: str = ""
    """Leaf, pod, stem or the like. Figures are also given for each."""
    twin: str = ""
    """Near-duplicates share it, and are never split."""
    picture: Inspection | None = None


@dataclass(frozen=True)
class Dataset:
    name: str
    examples: tuple[LabelledPicture, ...]
    classes: tuple[str, ...]
    """The healthy class comes first."""
    skipped: tuple[Skipped, ...] = ()
    grouped: bool = True
    """False when each picture, with its near-duplicates, is a group of its own."""

    @cached_property
    def labels(self) -> Array:
        return np.array([self.classes.index(example.label) for example in self.examples])

    @cached_property
    def groups(self) -> Array:
        return np.array([example.group for example in self.examples])

    @cached_property
    def twins(self) -> Array:
        return np.array([example.twin for example in self.examples])

    @property
    def rows(self) -> Array:
        return np.arange(len(self.examples))

    def at(self, rows: Array) -> list[LabelledPicture]:
        return [self.examples[row] for row in rows]

    @property
    def has_boxes(self) -> bool:
        return any(example.box_px for example in self.examples)


def read_dataset(
    source: Path, healthy: str | None = None, ignore_groups: bool = False, progress: Progress = silent
) -> Dataset:
    """Examples to learn from, checked so that every class can be left out and still be learnt."""
    examples, skipped, named = _read(source, progress)
    classes = _classes(named, healthy, boxes=any(example.box_px for example in examples))
    grouped = not ignore_groups and any(example.group for example in examples)
    first_group = {example.twin: example.group for example in reversed(examples)}
    examples = [replace(e, group=first_group[e.twin] if grouped else e.twin) for e in examples]
    if grouped and len({example.group for example in examples}) == 1:
        raise UserError(
            'All the pictures are in one group, "{group}", so none can be left out to test on. Add another farm, date '
            "or flight, or give --ignore-groups and expect flattering figures.",
            group=examples[0].group,
        )
    for label in named:
        groups = {example.group for example in examples if example.label == label}
        if not groups or (len(groups) == 1 and not grouped):
            raise UserError(
                'The class "{label}" is empty, or has only one readable picture. Add pictures, or remove the class.',
                label=label,
            )
        if len(groups) == 1:
            raise UserError(
                'The class "{label}" is only in the group "{group}", so a model could learn the group instead. Add it '
                "from another farm, date or flight, or give --ignore-groups and expect flattering figures.",
                label=label,
                group=groups.pop(),
            )
    return Dataset(_name(source), tuple(examples), classes, tuple(skipped), grouped)


def read_test_set(source: Path, classes: Sequence[str], progress: Progress = silent) -> Dataset:
    """Examples to score only, which may all be of one class or group."""
    examples, skipped, named = _read(source, progress)
    known = {fold(label): label for label in classes}
    if unknown := [label for label in named if fold(label) not in known]:
        raise UserError(
            '{source} has the class "{label}", but the model knows only these: {classes}. Rename it.',
            source=source,
            label=unknown[0],
            classes=", ".join(classes),
        )
    grouped = len({example.group for example in examples}) > 1
    examples = [replace(e, label=known[fold(e.label)], group=e.group if grouped else e.twin) for e in examples]
    return Dataset(str(source), tuple(examples), tuple(classes), tuple(skipped), grouped)


def _name(source: Path) -> str:
    return (source.resolve().parent if source.name in TABLES else source.resolve()).name


def _read(source: Path, progress: Progress) -> tuple[list[LabelledPicture], list[Skipped], list[str]]:
    """The usable examples, those left out, and every class named, even an empty one."""
    table = source if source.is_file() else next((source / n for n in TABLES if (source / n).is_file()), None)
    if table:
        listed = [_from_row(row, table.parent) for row in read_table(table, REQUIRED, OPTIONAL)]
        named = [example.label for example in listed if example.label]
    else:
        folders = sorted(path for path in source.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))
        listed = [_from_folder(path, folder) for folder in folders for path in pictures_in(folder)]
        named = [folder.name for folder in folders]
    spelling, groups = _usual_spellings(named), _usual_spellings([example.group for example in listed])
    listed = [replace(e, label=spelling.get(fold(e.label), ""), group=groups.get(fold(e.group), "")) for e in listed]
    examples, skipped = _usable(listed, progress)
    if not examples:
        raise UserError(
            "{source} has no usable labelled pictures. It needs a folder of pictures for each class, or a table with "
            "the columns file and label. {first}",
            source=source,
            first=skipped[0].reason if skipped else "",
        )
    if not any(example.group for example in examples) and all(e.picture and e.picture.date for e in examples):
        examples = [replace(e, group=e.picture.date) for e in examples if e.picture]
    return examples, skipped, sorted(spelling.values())


def _usual_spellings(names: Sequence[str]) -> dict[str, str]:
    return {fold(name): name for name, _count in reversed(Counter(names).most_common()) if fold(name)}


def _from_folder(path: Path, folder: Path) -> LabelledPicture:
    within = path.relative_to(folder).parts
    return LabelledPicture(path, folder.name, within[0] if len(within) > 1 else "")


def _from_row(row: Row, folder: Path) -> LabelledPicture:
    x0, y0, x1, y1 = edges = [row.number(edge) for edge in EDGES]
    box_px = None
    if x0 is not None and y0 is not None and x1 is not None and y1 is not None and x0 < x1 and y0 < y1:
        box_px = (x0, y0, x1, y1)
    elif any(edge is not None for edge in edges):
        raise UserError(
            "{file}, line {line}: a box needs x0, y0, x1 and y1 in pixels, with x0 under x1 and y0 under y1.",
            file=row.file,
            line=row.line,
        )
    group = next(filter(None, (row[column] for column in GROUPS)), "")
    path = folder / row["file"].replace("\\", "/")
    return LabelledPicture(path, row["label"], group, box_px, row["part"].casefold(), row["duplicate_group"])


def _usable(listed: Sequence[LabelledPicture], progress: Progress) -> tuple[list[LabelledPicture], list[Skipped]]:
    found = inspect_pictures(list(dict.fromkeys(example.path for example in listed)), progress)
    boxes = any(example.box_px for example in listed)
    labels: dict[object, set[str]] = {}
    for example in listed:
        if isinstance(picture := found[example.path], Inspection) and example.label:
            labels.setdefault((picture.sha256, example.box_px), set()).add(example.label)

    kept: dict[object, LabelledPicture] = {}
    skipped = []
    for example in listed:
        picture, name = found[example.path], example.path.name
        if isinstance(picture, Message):
            reason = picture
        elif not example.label or (boxes and not example.box_px):
            reason = Message("{file} has a row with no label or no box.", file=name)
        elif len(labels[key := (picture.sha256, example.box_px)]) > 1:
            reason = Message("{file} is given more than once, with different labels.", file=name)
        elif key in kept:
            reason = Message("{file} repeats {other}.", file=name, other=kept[key].path.name)
        elif example.box_px and not picture.holds(example.box_px):
            reason = Message("{file} has a box that lies outside it, or is under 2 pixels wide.", file=name)
        else:
            kept[key] = replace(example, picture=picture)
            continue
        skipped.append(Skipped(str(example.path), reason))
    examples = list(kept.values())
    twins = near_duplicates([e.picture for e in examples if e.picture], [e.twin for e in examples])
    return [replace(e, twin=str(twin)) for e, twin in zip(examples, twins)], list(dict.fromkeys(skipped))


def _classes(named: Sequence[str], healthy: str | None, boxes: bool) -> tuple[str, ...]:
    first = next((label for label in named if fold(label) in ([fold(healthy)] if healthy else HEALTHY)), None)
    if first is None and boxes and not healthy:
        return (HEALTHY[0], *named)  # whatever has no box
    if len(named) < 2:
        raise UserError('There is only one class, "{label}". A model needs at least two.', label=named[0])
    if first is None:
        raise UserError(
            "Say which class is the healthy one, with --healthy. The classes are: {classes}.", classes=", ".join(named)
        )
    return (first, *(label for label in named if label != first))
