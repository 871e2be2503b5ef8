"""Records as the JSON and array columns of the store, and back."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import safetensors.numpy

from cocoascout.core.arrays import Array
from cocoascout.core.camera import Camera, Pose
from cocoascout.core.evidence import Cover, Evidence, Mosaic, Site, View
from cocoascout.core.frames import Skipped
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.i18n import Message
from cocoascout.core.surface import Surface
from cocoascout.results.records import Layout


def pack(**arrays: Any) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def unpack(blob: bytes) -> dict[str, Any]:
    return safetensors.numpy.load(blob)


def geometry_json(place: Layout | Site) -> dict[str, Any]:
    return {
        "frame": asdict(place.frame),
        "surface": asdict(place.surface.grid),
        "views": [asdict(view) for view in place.views],
    }


def geometry(data: Mapping[str, Any], up_m: Array) -> dict[str, Any]:
    views = [
        View(**v | {"camera": Camera(**v["camera"]), "pose": Pose(**v["pose"]), "fault": Cover(v["fault"])})
        for v in data["views"]
    ]
    return {"frame": LocalFrame(**data["frame"]), "surface": Surface(Grid(**data["surface"]), up_m), "views": views}


def notes_json(noted: Layout | Evidence) -> dict[str, Any]:
    return {
        "assumptions": [message.to_json() for message in noted.assumptions],
        "skipped": [(skip.file, skip.reason.to_json()) for skip in noted.skipped],
    }


def notes(data: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "assumptions": [Message.from_json(message) for message in data["assumptions"]],
        "skipped": [Skipped(file, Message.from_json(reason)) for file, reason in data["skipped"]],
    }


def site_row(site: Site) -> tuple[str, bytes, bytes | None]:
    data = geometry_json(site) | {"grid": asdict(site.grid), "mosaic": site.mosaic and asdict(site.mosaic.grid)}
    arrays = pack(up_m=site.surface.up_m, score=site.score, votes=site.votes, error_m=site.error_m, cover=site.cover)
    return json.dumps(data), arrays, site.mosaic.jpeg if site.mosaic else None


def site(text: str, blob: bytes, jpeg: bytes | None) -> Site:
    data, arrays = json.loads(text), unpack(blob)
    mosaic = Mosaic(Grid(**data["mosaic"]), jpeg) if jpeg else None
    return Site(**geometry(data, arrays.pop("up_m")), grid=Grid(**data["grid"]), mosaic=mosaic, **arrays)
