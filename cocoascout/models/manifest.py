"""`manifest.json`: what a model folder is, what it may judge and how well it did."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text

FORMAT = 1
MANIFEST = "manifest.json"
Record = TypeVar("Record")


@dataclass(frozen=True)
class DataSource:
    name: str
    description: str
    credit: str = ""


@dataclass(frozen=True)
class Figure:
    """A measured value, with the data and the split that it was measured on."""

    name: str
    value: float
    measured_on: str


@dataclass(frozen=True)
class Manifest:
    name: str
    kind: str
    """A row of `loading.KINDS`."""
    classes: tuple[str, ...]
    """The healthy class, where there is one, comes first."""
    threshold: float
    m_per_px: float | None
    """The ground resolution that the model works at; None for a close-up model."""
    max_m_per_px: float
    """The coarsest source that it may judge."""
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    """The kind's own record, written by `dataclasses.asdict` and read by `parse`."""
    backbones: tuple[str, ...] = ()
    """Rows of `backbones.BACKBONES` whose weights the folder does not hold."""
    description: str = ""
    training_data: tuple[DataSource, ...] = ()
    figures: tuple[Figure, ...] = ()
    limits: tuple[str, ...] = ()
    """What the model cannot do."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that the model runs, filled in by `write_manifest`."""

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or not 0 < self.threshold < 1:
            raise ValueError("it needs two classes and a threshold between 0 and 1")
        if self.max_m_per_px <= 0 or (self.m_per_px is not None and self.m_per_px <= 0):
            raise ValueError("its scale must be above 0")


def parse(record: type[Record], data: Any) -> Record:
    """JSON as a dataclass of plain values, tuples and other dataclasses. Raises ValueError if it does not fit."""
    parsed: Record = _parse(record, data)
    return parsed


def _parse(hint: Any, data: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return None if data is None else _parse(arguments[0], data)
    if origin is tuple and isinstance(data, list | tuple):
        return tuple(_parse(arguments[0], item) for item in data)
    if origin is Mapping and isinstance(data, dict):
        return {key: _parse(arguments[1], value) for key, value in data.items()}
    if isinstance(hint, type) and is_dataclass(hint) and isinstance(data, dict):
        try:
            return hint(**{k: _parse(kind, data[k]) for k, kind in get_type_hints(hint).items() if k in data})
        except TypeError as error:
            raise ValueError(error) from error
    if hint is float and type(data) in (int, float):
        if math.isfinite(data):
            return float(data)
    elif hint is Any or type(data) is hint:
        return data
    raise ValueError(f"unexpected value {data!r:.40}")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(folder: Path, detail: object) -> UserError:
    return UserError(
        "The model in {folder} is damaged ({detail}). Copy the folder again, or train the model again.",
        folder=folder,
        detail=detail,
    )


def read_manifest(folder: Path) -> Manifest:
    try:
        data = json.loads((folder / MANIFEST).read_bytes())
        if data["format"] > FORMAT:
            raise UserError("The model in {folder} was made by a newer cocoascout. Update cocoascout.", folder=folder)
        return parse(Manifest, data)
    except FileNotFoundError:
        raise UserError("{folder} is not a model folder: it has no manifest.json.", folder=folder) from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST}: {error}") from error


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Write it last: it records a checksum of each .onnx, .npy and .npz file in the folder."""
    files = {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.suffix in (".onnx", ".npy", ".npz")}
    manifest = replace(manifest, files=files)
    text = json.dumps({"format": FORMAT, **asdict(manifest)}, indent=1, ensure_ascii=False, allow_nan=False)
    write_text(folder / MANIFEST, text + "\n")
    return manifest
