"""Writes a simulated flight as a DJI aircraft would leave it on its card."""

import json
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from cocoascout.core.files import replacing, write_text
from cocoascout.core.frames import Fix
from cocoascout.core.parallel import ordered_map
from cocoascout.missions.simulated.flight import FOCAL_35MM, SimulatedFlight

NOTICE = "These pictures were drawn by cocoascout's simulator. They show no real farm and no real disease.\n"
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="DJI Meta Data" xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"'
    ' drone-dji:AbsoluteAltitude="{fix.altitude_m:+.2f}" drone-dji:RelativeAltitude="{fix.height_above_takeoff_m:+.2f}"'
    ' drone-dji:GimbalRollDegree="+0.00" drone-dji:GimbalYawDegree="{fix.yaw_deg:+.2f}"'
    ' drone-dji:GimbalPitchDegree="-90.00" drone-dji:FlightYawDegree="{fix.yaw_deg:+.2f}"/></rdf:RDF></x:xmpmeta>'
)


def write_stills(flight: SimulatedFlight, folder: Path) -> dict[str, float]:
    """Write the photos, and return each file's time in the flight."""
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "SIMULATED.txt", NOTICE)
    times_s = {f"DJI_{number:04d}.JPG": time_s for number, time_s in enumerate(flight.photo_times_s, 1)}

    def write(file: str) -> None:
        fix = flight.fix(times_s[file])
        exif, xmp = _exif(fix, flight.start_s + times_s[file]), XMP.format(fix=fix).encode()
        with replacing(folder / file) as scratch:
            Image.fromarray(flight.render(times_s[file])).save(scratch, "JPEG", quality=88, exif=exif, xmp=xmp)

    list(ordered_map(write, times_s))
    return times_s


def write_plots(flight: SimulatedFlight, path: Path, name: str = "Simulated farm") -> None:
    """The farm's true boundary, as GeoJSON."""
    half_m = flight.farm.side_m / 2
    corners_m = [(half_m * east, half_m * north) for east, north in ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))]
    geometry = {"type": "Polygon", "coordinates": [flight.frame.to_lonlat(corners_m).tolist()]}
    feature = {"type": "Feature", "properties": {"name": name}, "geometry": geometry}
    write_text(path, json.dumps({"type": "FeatureCollection", "features": [feature]}, ensure_ascii=False))


def _exif(fix: Fix, taken_s: float) -> Image.Exif:
    exif = Image.Exif()
    exif.update({Base.Make: "DJI", Base.Model: "Simulated"})
    exif[IFD.Exif] = {
        Base.DateTimeOriginal: datetime.fromtimestamp(taken_s, UTC).strftime("%Y:%m:%d %H:%M:%S"),
        Base.FocalLengthIn35mmFilm: FOCAL_35MM,
    }
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "NS"[fix.lat < 0],
        GPS.GPSLatitude: _degrees_minutes_seconds(fix.lat),
        GPS.GPSLongitudeRef: "EW"[fix.lon < 0],
        GPS.GPSLongitude: _degrees_minutes_seconds(fix.lon),
        GPS.GPSAltitude: fix.altitude_m,
    }
    return exif


def _degrees_minutes_seconds(angle_deg: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(abs(angle_deg) * 3600, 60)
    return *divmod(minutes, 60), round(seconds, 4)
