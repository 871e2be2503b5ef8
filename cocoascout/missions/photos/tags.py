"""What a photo's EXIF and XMP tags say of its camera, place and time, in each maker's dialect.

The position is EXIF's, or else XMP's. The focal length is DJI's calibration or the sensor's size while that is within
10% of the 35 mm figure, and otherwise that figure. Three gimbal angles of exactly 0 count as missing.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from defusedxml import ElementTree

from cocoascout.core.camera import Camera
from cocoascout.core.frames import Fix
from cocoascout.missions.photos.dewarp import Dewarp, read_dewarp
from cocoascout.missions.values import gimbal_angles, is_position, metres, number, unix_s, within

MAX_MODEL_LENGTH = 40
Tags = Mapping[str, Any]
"""EXIF values by their standard names, and XMP values as `maker:name` in lower case."""

MAX_XMP_BYTES = 1 << 20
MAKERS = ("dji", "sensefly", "parrot", "autel", "skydio", "camera", "exif")
"""Words that tell XMP namespaces apart. Their prefixes and versions vary."""
LATITUDES = ("dji:gpslatitude", "dji:latitude", "autel:gpslatitude", "sensefly:latitude", "exif:gpslatitude")
LONGITUDES = (
    *("dji:gpslongitude", "dji:gpslongtitude", "dji:longitude", "autel:gpslongitude", "autel:gpslongtitude"),
    *("sensefly:longitude", "exif:gpslongitude"),
)
HEIGHTS = ("dji:relativealtitude", "autel:relativealtitude", "sensefly:height", "camera:abovegroundaltitude")
ALTITUDES = ("dji:absolutealtitude", "autel:absolutealtitude", "sensefly:altitudeamsl")
HEADINGS = ("dji:flightyawdegree", "autel:flightyawdegree")
MAX_ANGLE_CHARS = 100
HEMISPHERE = re.compile(r"(?i)(?<![a-z])(?:[NSEW]|north|south|east|west)(?![a-z])")
ANGLE_PART = re.compile(r"(\d+(?:\.\d+)?)(?:/(\d+))?")
MM_PER_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
PHONE_ERROR_M = 5.0


@dataclass(frozen=True)
class Dialect:
    yaw: str
    pitch: str
    roll: str
    is_gimbal: bool
    """Straight down is pitch -90 for a gimbal, and 0 for a camera fixed under the aircraft."""


DIALECTS = (
    Dialect("dji:gimbalyawdegree", "dji:gimbalpitchdegree", "dji:gimbalrolldegree", True),
    Dialect("autel:gimbalyawdegree", "autel:gimbalpitchdegree", "autel:gimbalrolldegree", True),
    Dialect("parrot:camerayawdegree", "parrot:camerapitchdegree", "parrot:camerarolldegree", True),
    Dialect("camera:yaw", "camera:pitch", "camera:roll", False),
    Dialect("sensefly:heading", "sensefly:pitchangle", "sensefly:rollangle", False),
)


def read_xmp(packet: bytes) -> dict[str, str]:
    """Attributes and elements alike. A packet that is not XML gives nothing, and the EXIF tags still count."""
    start, end = packet.find(b"<rdf:RDF"), packet.rfind(b"</rdf:RDF>")
    if not 0 <= start < end < MAX_XMP_BYTES:
        return {}
    try:
        root = ElementTree.fromstring(packet[start:end].decode("utf-8", "replace") + "</rdf:RDF>")
    except (ElementTree.ParseError, ValueError):
        return {}
    tags: dict[str, str] = {}
    for element in root.iter():
        text = " ".join(item.text or "" for item in element.iterfind("*/*")) or element.text or ""
        for name, value in (*element.attrib.items(), (element.tag, text)):
            namespace, _, local = name.lower().rpartition("}")
            maker = next((maker for maker in MAKERS if maker in namespace), None)
            if maker and value.strip():
                tags.setdefault(f"{maker}:{local}", value.strip())
    return tags


def fix_of(tags: Tags) -> Fix | None:
    lonlat = _position(tags)
    if lonlat is None:
        return None
    height_m, altitude_m = metres(_first(tags, HEIGHTS)), metres(_first(tags, ALTITUDES))
    if altitude_m is None and (altitude_m := metres(tags.get("GPSAltitude"))):
        altitude_m *= -1 if tags.get("GPSAltitudeRef") in (1, b"\x01") else 1
    yaw_deg, pitch_deg, roll_deg = _angles(tags)
    stated_m = within(tags.get("GPSHPositioningError", tags.get("camera:gpsxyaccuracy")), 0.001, 1000)
    is_aircraft = height_m is not None or yaw_deg is not None or tags.get("Make") == "DJI"
    usual_m = Fix.error_m if is_aircraft else PHONE_ERROR_M
    return Fix(*lonlat, height_m, altitude_m, yaw_deg, pitch_deg, roll_deg, max(stated_m or usual_m, Fix.error_m))


def camera_of(tags: Tags, width_px: int, height_px: int) -> Camera:
    """Every source is scaled to the picture's real size, since resizing leaves the tags as they were."""
    long_px = max(width_px, height_px)
    nominal = Camera.from_35mm(width_px, height_px, within(tags.get("FocalLengthIn35mmFilm"), 5, 2000))
    # The 35 mm figure is rounded, so a finer one is better, but only while the two agree: the finer ones go stale.
    dewarp = read_dewarp(tags.get("dji:dewarpdata"), is_applied=number(tags.get("dji:dewarpflag")) == 1)
    focals = _calibrated(tags, dewarp, long_px), _from_sensor(tags, long_px)
    finer = [focal * long_px for focal in focals if 0.15 < focal < 50]
    agreeing = [focal for focal in finer if not nominal.focal_known or abs(focal / nominal.focal_px - 1) < 0.1]
    # Apple's 35 mm figure includes the digital zoom already.
    zoom = 1 if tags.get("Make") == "Apple" else within(tags.get("DigitalZoomRatio"), 1, 60) or 1
    focal_px = zoom * [*agreeing, nominal.focal_px][0]
    model = "".join(filter(str.isprintable, str(tags.get("Model", "")))).strip()[:MAX_MODEL_LENGTH]
    camera = Camera(width_px, height_px, focal_px, focal_known=nominal.focal_known or bool(finer), model=model)
    return dewarp.bend(camera) if dewarp else camera


def time_of(tags: Tags) -> float | None:
    fraction = str(tags.get("SubsecTimeOriginal", "")).strip()
    return unix_s(f"{tags.get('DateTimeOriginal')}.{fraction}") or unix_s(str(tags.get("DateTime")))


def is_other_band(tags: Tags) -> bool:
    """Thermal and multispectral cameras write colour JPEGs too."""
    bands = str(tags.get("camera:bandname", "rgb")).lower()
    source = f"{tags.get('dji:imagesource')} {tags.get('Make')} {tags.get('Model')}".lower()
    is_colour = "rgb" in bands or all(colour in bands for colour in ("red", "green", "blue"))
    return not is_colour or any(word in source for word in ("infrared", "thermal", "flir", "mapir"))


def _first(tags: Tags, names: tuple[str, ...]) -> Any:
    return next((tags[name] for name in names if name in tags), None)


def _position(tags: Tags) -> tuple[float, float] | None:
    exif = [_degrees(tags.get(name), tags.get(f"{name}Ref")) for name in ("GPSLongitude", "GPSLatitude")]
    xmp = [_xmp_degrees(tags, LONGITUDES, "GPSLongitudeRef"), _xmp_degrees(tags, LATITUDES, "GPSLatitudeRef")]
    for lon, lat in (xmp,) if tags.get("GPSStatus") == "V" else (exif, xmp):
        if lon is not None and lat is not None and is_position(lon, lat):
            return lon, lat
    return None


def _degrees(parts: Any, hemisphere: Any) -> float | None:
    """Without its hemisphere a longitude is no position: in Ghana either sign is farmland."""
    values = [number(part) for part in (parts if isinstance(parts, tuple | list) else [parts])]
    letter = (hemisphere.decode("latin-1") if isinstance(hemisphere, bytes) else str(hemisphere or "?"))[:1].upper()
    if None in values or not values or letter not in ("N", "S", "E", "W"):
        return None
    size = sum(abs(value or 0) / 60**place for place, value in enumerate(values[:3]))
    return -size if letter in "SW" or (values[0] or 0) < 0 else size


def _xmp_degrees(tags: Tags, names: tuple[str, ...], reference: str) -> float | None:
    """A decimal, or degrees and minutes as in `5,44.658W`. The hemisphere is a sign, a letter or a tag of its own."""
    text = str(_first(tags, names) or "")[:MAX_ANGLE_CHARS]
    letter = HEMISPHERE.search(text)
    hemisphere = letter[0] if letter else _first(tags, (*(f"{name}ref" for name in names), reference))
    if hemisphere is None:
        return number(text)
    parts = [float(top) / (float(bottom or 1) or math.nan) for top, bottom in ANGLE_PART.findall(text)]
    size = _degrees(parts, hemisphere)
    return -abs(size) if size and text.startswith("-") else size


def _angles(tags: Tags) -> tuple[float | None, float | None, float | None]:
    heading_deg = within(_first(tags, HEADINGS), -360, 360)
    for dialect in DIALECTS:
        yaw, pitch, roll = (within(tags.get(name), -360, 360) for name in (dialect.yaw, dialect.pitch, dialect.roll))
        if pitch is None or not (yaw or pitch or roll):  # a Mini 2 writes three zeros wherever it looks
            continue
        if not yaw and not roll and heading_deg is not None:
            yaw = heading_deg
        angles = (yaw or 0, pitch, roll or 0)
        angles = gimbal_angles(*angles) if dialect.is_gimbal else angles
        return None if yaw is None else angles[0], angles[1], angles[2]
    return heading_deg, None, None


def _calibrated(tags: Tags, dewarp: Dewarp | None, long_px: int) -> float:
    """DJI's factory figure, in long sides of the picture; 0 if there is none."""
    centre_px = within(tags.get("dji:calibratedopticalcenterx"), 100, 1e5)
    if dewarp:
        return dewarp.focal_px / (2 * centre_px if centre_px else max(long_px, number(tags.get("ExifImageWidth")) or 0))
    return (number(tags.get("dji:calibratedfocallength")) or 0) / (2 * centre_px) if centre_px else 0


def _from_sensor(tags: Tags, long_px: int) -> float:
    """The focal length over the sensor's width; 0 if either is missing."""
    unit_mm = MM_PER_RESOLUTION_UNIT.get(int(within(tags.get("FocalPlaneResolutionUnit"), 2, 5) or 2), 25.4)
    px_per_mm = (number(tags.get("FocalPlaneXResolution")) or 0) / unit_mm
    sizes_px = [number(tags.get(name)) or 0 for name in ("ExifImageWidth", "ExifImageHeight", "RelatedImageWidth")]
    return (number(tags.get("FocalLength")) or 0) * px_per_mm / max(long_px, *sizes_px)
