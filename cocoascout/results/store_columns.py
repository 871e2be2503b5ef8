"""Records as the JSON and array columns of the store, and back."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple, fields
from typing import Any

import numpy as np
import safetensors.numpy

from cocoascout.core.arrays import Array
from cocoascout.core.camera import Camera, Pose
from cocoascout.core.evidence import Cover, Evidence, Mosaic, Site, View
from cocoascout.core.frames import Skipped
from cocoascout.core.geo import Grid, LocalFrame
from cocoascout.core.heights import Heights
from cocoascout.core.i18n import Message
from cocoascout.core.matching import Features
from cocoascout.core.surface import Surface
from cocoascout.missions.orthomosaics.georeference import Georeference
from cocoascout.results.stored_work import Layout, Picture, Source
from cocoascout.seeing.check import Condition, Quality
from cocoascout.seeing.regions import Regions

HEIGHT_RASTERS = ("top_m", "cocoa_m", "shade")


def pack(**arrays: Array | None) -> bytes:
    """Those that are None are left out."""
    given = {name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}
    return safetensors.numpy.save(given)


def unpack(blob: bytes) -> dict[str, Any]:
    return safetensors.numpy.load(blob)


def picture_arrays(picture: Picture) -> bytes:
    regions, conditions = picture.quality.regions, np.array([picture.quality.conditions], np.uint8)
    layers = np.stack(astuple(regions)) if regions else None
    return pack(**vars(picture.features), regions=layers, conditions=conditions)


def features(blob: bytes) -> Features:
    arrays = unpack(blob)
    return Features(*(arrays[field.name] for field in fields(Features)))


def quality(sharpness: float, fault: int, blob: bytes) -> Quality:
    arrays = unpack(blob)
    if "regions" not in arrays:
        return Quality(sharpness, Cover(fault))
    return Quality(sharpness, Cover(fault), Regions(*arrays["regions"]), Condition(int(arrays["conditions"][0])))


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


def source(data: Mapping[str, Any]) -> Source:
    places = {file: Georeference(**place) for file, place in data.get("orthomosaics", {}).items()}
    return Source(data["flight"], data["run"], data["stand_ins"], places)


def site_row(site: Site) -> tuple[str, bytes, bytes | None]:
    data = geometry_json(site) | {"grid": asdict(site.grid), "mosaic": site.mosaic and asdict(site.mosaic.grid)}
    rasters = {name: getattr(site, name) for name in ("score", "votes", "error_m", "cover", "crown")}
    if heights := site.heights:
        data["heights"] = {"grid": asdict(heights.grid), "is_exact": heights.is_exact, "leafy": sorted(heights.leafy)}
        rasters |= {name: getattr(heights, name) for name in HEIGHT_RASTERS}
    arrays = pack(up_m=site.surface.up_m, **rasters)
    return json.dumps(data), arrays, site.mosaic.jpeg if site.mosaic else None


def site(text: str, blob: bytes, jpeg: bytes | None) -> Site:
    data, arrays = json.loads(text), unpack(blob)
    mosaic = Mosaic(Grid(**data["mosaic"]), jpeg) if jpeg else None
    heights = None
    if about := data.get("heights"):
        rasters = {name: arrays.pop(name) for name in HEIGHT_RASTERS}
        heights = Heights(Grid(**about["grid"]), is_exact=about["is_exact"], leafy=frozenset(about["leafy"]), **rasters)
    placed = geometry(data, arrays.pop("up_m"))
    return Site(**placed, grid=Grid(**data["grid"]), mosaic=mosaic, heights=heights, **arrays)
