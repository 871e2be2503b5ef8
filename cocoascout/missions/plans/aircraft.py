"""The aircraft that plans know by name."""

import re
from dataclasses import dataclass, replace

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.numbers import parse_number
from cocoascout.core.tables import fold

LARGE_PHOTO_MP, LARGE_PHOTO_S = 40, 5.0
"""DJI's cameras need this long to store a photo of 48 or 50 MP."""
SIZE_AND_LENS = re.compile(r"([1-9]\d{2,4})\s*[x×]\s*([1-9]\d{2,4})\s*@\s*([1-9]\d{1,2}(?:[.,]\d+)?)\s*(?:mm)?\s*$")


@dataclass(frozen=True)
class Enterprise:
    """How DJI's WPML definition knows an aircraft that DJI Pilot 2 flies."""

    drone: int
    sub_type: int
    payload: int
    lens: str = "wide"
    """The true-colour one."""
    names_lens_at_each_photo: bool = False


@dataclass(frozen=True)
class Aircraft:
    title: str
    camera: Camera
    exif_model: str
    """What its wide camera writes in a photo."""
    enterprise: Enterprise | None = None
    """None if it flies with DJI Fly."""
    quickest_s: float = 2.0

    @property
    def interval_s(self) -> float:
        """The shortest time between two photos of its camera's size."""
        is_large = self.camera.width_px * self.camera.height_px >= LARGE_PHOTO_MP * 1e6
        return LARGE_PHOTO_S if is_large else self.quickest_s


def _at_24mm(width_px: int, height_px: int) -> Camera:
    return Camera.from_35mm(width_px, height_px, 24)


AIRCRAFT = {
    "mini-4-pro": Aircraft("Mini 4 Pro", _at_24mm(4032, 3024), "FC8482"),
    "mini-5-pro": Aircraft("Mini 5 Pro", _at_24mm(4096, 3072), "FC9313"),
    "air-3": Aircraft("Air 3", _at_24mm(4032, 3024), "FC8282"),
    "air-3s": Aircraft("Air 3S", _at_24mm(4096, 3072), "FC9113"),
    "mavic-3": Aircraft("Mavic 3", _at_24mm(5280, 3956), "L2D-20c"),
    "mavic-3e": Aircraft("Mavic 3E", _at_24mm(5280, 3956), "M3E", Enterprise(77, 0, 66), quickest_s=1.0),
    "mavic-3t": Aircraft("Mavic 3T", _at_24mm(4000, 3000), "M3T", Enterprise(77, 1, 67)),
    # "visable" is DJI's own spelling.
    "mavic-3m": Aircraft("Mavic 3M", _at_24mm(5280, 3956), "M3M", Enterprise(77, 2, 68, lens="visable")),
    "matrice-30": Aircraft(
        "Matrice 30", _at_24mm(4000, 3000), "M30", Enterprise(67, 0, 52, names_lens_at_each_photo=True)
    ),
    "matrice-30t": Aircraft(
        "Matrice 30T", _at_24mm(4000, 3000), "M30T", Enterprise(67, 1, 53, names_lens_at_each_photo=True)
    ),
}
USUAL = AIRCRAFT["mini-4-pro"]


def find_aircraft(text: str) -> Aircraft:
    """By name, by its photos' size and 35 mm equivalent focal length, or both, as in mavic-3t 8000x6000@24."""
    numbers = SIZE_AND_LENS.search(text.lower())
    name = text[: numbers.start()] if numbers else text
    aircraft = _named(name)
    if numbers and (aircraft or not name.strip()):
        short_px, long_px = sorted(map(int, numbers.group(1, 2)))
        return _carrying(aircraft, Camera.from_35mm(long_px, short_px, parse_number(numbers[3])))
    if aircraft is None:
        raise UserError(
            'The camera "{text}" is unknown. Choose from {names}, or give its photo size and 35 mm equivalent focal '
            "length, as in 4000x3000@24.",
            text=text,
            names=", ".join(AIRCRAFT),
        )
    return aircraft


def aircraft_with(camera: Camera) -> Aircraft:
    """The one that took a photo, set as it was then."""
    return _carrying(_named(camera.model), camera)


def _named(text: str) -> Aircraft | None:
    wanted = fold(text).removeprefix("dji")
    return next((one for name, one in AIRCRAFT.items() if wanted in (fold(name), fold(one.exif_model))), None)


def _carrying(aircraft: Aircraft | None, camera: Camera) -> Aircraft:
    return replace(aircraft, camera=camera) if aircraft else Aircraft("", camera, camera.model)
