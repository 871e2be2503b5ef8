"""Writes photos, subtitles, logs and videos as aircraft do, from a small simulated flight."""

import io
import math
import struct
from datetime import UTC, datetime
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from cocoascout.missions.card import read_card
from cocoascout.missions.options import CardOptions
from cocoascout.missions.simulated.farm import grow_farm
from cocoascout.missions.simulated.flight import SimulatedFlight
from cocoascout.missions.telemetry.track import offset_m

START_S = 1_772_445_600.0
LON, LAT = -5.7443, 6.9812


@cache
def flight():
    """Three strips in 44 s."""
    return SimulatedFlight(grow_farm(3, m_per_px=0.1), size_px=(400, 300), start_s=START_S)


def read(path, **options):
    with read_card(path, CardOptions(**options)) as card:
        return card


def reasons(card):
    return {skipped.file: str(skipped.reason) for skipped in card.skipped}


def apart_m(fix, other):
    return abs(offset_m((fix.lon, fix.lat), (other.lon, other.lat)))


def foliage(seed=0, size=(160, 120)):
    spots = np.random.default_rng(seed).integers(0, 90, (12, 16, 3)) + np.array([30, 100, 20])
    return np.asarray(Image.fromarray(spots.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC))


def xmp(body, namespace="http://www.dji.com/drone-dji/1.0/"):
    """`body` goes on from the description's attributes, with `x:` as the maker's prefix."""
    return (
        "<m:xmpmeta xmlns:m='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
        f"<rdf:Description xmlns:x='{namespace}' {body}</rdf:Description></rdf:RDF></m:xmpmeta>"
    ).encode()


def attributes(namespace="http://www.dji.com/drone-dji/1.0/", **values):
    return xmp(" ".join(f'x:{name}="{value}"' for name, value in values.items()) + ">", namespace)


def gps(lon=LON, lat=LAT):
    return {
        GPS.GPSLatitudeRef: "NS"[lat < 0],
        GPS.GPSLatitude: (int(abs(lat)), round(abs(lat) % 1 * 60, 6), 0),
        GPS.GPSLongitudeRef: "EW"[lon < 0],
        GPS.GPSLongitude: (int(abs(lon)), round(abs(lon) % 1 * 60, 6), 0),
    }


def write_photo(path, rgb=None, *, position=None, packet=b"", taken_s=None, make="DJI", orientation=1, **tags):
    exif = Image.Exif()
    exif.update({Base.Make: make, Base.Orientation: orientation})
    exif[IFD.Exif] = {Base[name]: value for name, value in ({"FocalLengthIn35mmFilm": 24} | tags).items() if value}
    if taken_s is not None:
        exif[IFD.Exif][Base.DateTimeOriginal] = f"{datetime.fromtimestamp(taken_s, UTC):%Y:%m:%d %H:%M:%S}"
    if position:
        exif[IFD.GPSInfo] = position
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(foliage() if rgb is None else rgb).save(path, exif=exif, xmp=packet, quality=90)
    return path


def timecode(time_s):
    ms = round(time_s * 1000)
    return f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02},{ms % 1000:03}"


def srt(cues):
    return "".join(f"{n}\n{timecode(s)} --> {timecode(s + 0.1)}\n{text}\n\n" for n, (s, text) in enumerate(cues, 1))


def cue(lon, lat, height_m=60.0, more="[focal_len: 24.00]"):
    return f'<font size="28">{more} [latitude: {lat:.6f}] [longitude: {lon:.6f}] [rel_alt: {height_m:.3f} abs_alt: 9]'


def flight_srt(start_s, end_s):
    cues = []
    for time_s in np.arange(start_s, end_s + 0.01, 0.2):
        fix, now = flight().fix(time_s), datetime.fromtimestamp(START_S + time_s, UTC)
        cues.append((time_s - start_s, f"{now:%Y-%m-%d %H:%M:%S.%f}\n{cue(fix.lon, fix.lat)}</font>"))
    return srt(cues)


def record(message, time_s, system=1, component=1, version_1=False):
    """One packet as a tlog holds it."""
    packet = message.pack(mavlink.MAVLink(None, system, component), force_mavlink1=version_1)
    return struct.pack(">Q", round(time_s * 1e6)) + packet


def position_message(lon, lat, height_m=60.0, heading_cdeg=65535):
    where = round(lat * 1e7), round(lon * 1e7), round(height_m * 1e3) + 200_000, round(height_m * 1e3)
    return mavlink.MAVLink_global_position_int_message(0, *where, 0, 0, 0, heading_cdeg)


def flight_tlog(triggers_s=(), start_s=START_S, span_s=None, east_deg=0.0):
    records = []
    for time_s in np.arange(*(span_s or (0, flight().duration_s + 0.1)), 0.2):
        fix = flight().fix(time_s)
        attitude = mavlink.MAVLink_attitude_message(0, 0.001, 0, math.radians(fix.yaw_deg), 0, 0, 0)
        records += [(time_s, position_message(fix.lon + east_deg, fix.lat)), (time_s, attitude)]
    for number, time_s in enumerate(triggers_s):
        fix = flight().fix(time_s)
        where = round(fix.lat * 1e7), round((fix.lon + east_deg) * 1e7), 260, 60
        feedback = mavlink.MAVLink_camera_feedback_message(0, 0, 0, number, *where, 0, 0, fix.yaw_deg % 360, 0, 0)
        records.append((time_s, feedback))
    return b"".join(record(message, start_s + s) for s, message in sorted(records, key=lambda pair: pair[0]))


def dataflash(layouts, rows):
    """`layouts` gives each name's format letters and columns; `rows` are names with values as they are stored."""
    kinds, data = {name: kind for kind, name in enumerate(layouts, 1)}, b""
    packings = {n: "<" + codes.translate(str.maketrans("LcCe", "ihHi")) for n, (codes, _) in layouts.items()}
    for name, (codes, columns) in layouts.items():
        fields = kinds[name], struct.calcsize(packings[name]) + 3, name.encode(), codes.encode(), columns.encode()
        data += b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", *fields)
    return data + b"".join(bytes([0xA3, 0x95, kinds[n]]) + struct.pack(packings[n], *values) for n, *values in rows)


def ulog(topics):
    """`topics` gives each name's field list and its rows, which start with a timestamp."""

    def message(kind, payload):
        return struct.pack("<Hc", len(payload), kind) + payload

    codes = {"uint64_t": "Q", "double": "d", "float": "f", "float[4]": "4f", "int32_t": "i", "int8_t": "b"}
    data = b"ULog\x01\x12\x35\x01" + bytes(8)
    for name, (fields, _) in topics.items():
        data += message(b"F", f"{name}:uint64_t timestamp;{fields};".encode())
    for number, (name, (fields, rows)) in enumerate(topics.items()):
        packing = "<HQ" + "".join(codes.get(field.split()[0], "") for field in fields.split(";"))
        data += message(b"A", struct.pack("<BH", 0, number) + name.encode())
        data += b"".join(message(b"D", struct.pack(packing, number, *row)) for row in rows)
    return data


def write_video(path, pictures, rate=Fraction(30000, 1001), codec="libx264", pixels="yuv420p", muxer=None, **options):
    options = {"preset": "ultrafast", "crf": "20", "g": "10", "sc_threshold": "0"} | options
    if codec == "libx265":
        options["x265-params"] = "log-level=none:scenecut=0:pools=none:frame-threads=1"
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, rate, options)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt, codec.thread_count = *pictures[0].shape[:2], pixels, 1
        for rgb in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    return path


def write_flight_video(path, start_s, end_s, **options):
    return write_video(path, [flight().render(s) for s in np.arange(start_s, end_s, 0.25)], 4, **{"g": "4"} | options)


def numbered(count):
    """Frames whose green says which they are."""
    return [np.full((48, 64, 3), (40, 20 + 5 * number, 10), np.uint8) for number in range(count)]


def number_of(rgb):
    return round((rgb[..., 1].mean() - 20) / 5)


def mangled(data, random):
    """Cut short, with bytes changed, or with a stretch lost or repeated."""
    garbled = bytearray(data[: random.randrange(len(data))] if random.random() < 0.3 else data)
    for _ in range(random.randrange(12) if garbled else 0):
        at = random.randrange(len(garbled) + 1)
        source = random.randrange(len(data))
        new = random.choice([random.randbytes(1), b"\xff" * 4, b"\0" * 4, b"9" * 9, data[source : source + 40], b""])
        garbled[at : at + random.choice([len(new), len(new), 0, 30])] = new
    return bytes(garbled)


def jpeg_of(rgb):
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG")
    return buffer.getvalue()
