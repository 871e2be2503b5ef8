"""The aircraft that plans know by name."""

import re
from dataclasses import dataclass

from cocoascout.core.camera import Camera
from cocoascout.core.errors import UserError
from cocoascout.core.numbers import parse_number
from cocoascout.core.tables import fold


@dataclass(frozen=True)
class Aircraft:
    camera: Camera
    interval_s: float = 2.0
    """The shortest time between two photos."""
    dji_drone: int = 68
    """WPML's number for the model. DJI lists only enterprise models; DJI Fly's own files say 68."""
    dji_payload: int = 66


AIRCRAFT = {
    "mini-4-pro": Aircraft(Camera.from_35mm(4032, 3024, 24)),
    "air-3": Aircraft(Camera.from_35mm(4032, 3024, 24)),
    "mavic-3": Aircraft(Camera.from_35mm(5280, 3956, 24)),
    "mavic-3e": Aircraft(Camera.from_35mm(5280, 3956, 24), 1.0, 77, 66),
    "matrice-30": Aircraft(Camera.from_35mm(4000, 3000, 24), 2.0, 67, 52),
}
USUAL = AIRCRAFT["mini-4-pro"]


def find_aircraft(text: str) -> Aircraft:
    """By name, or from its photos' size and 35 mm equivalent focal length, as in 4000x3000@24."""
    for name, aircraft in AIRCRAFT.items():
        if fold(text).removeprefix("dji") == fold(name):
            return aircraft
    numbers = re.fullmatch(
        r"([1-9]\d{2,4})[x×]([1-9]\d{2,4})@([1-9]\d{1,2}(?:[.,]\d+)?)(?:mm)?", "".join(text.lower().split())
    )
    if numbers is None:
        raise UserError(
            'The camera "{text}" is unknown. Choose from {names}, or give its photo size and 35 mm equivalent focal '
            "length, as in 4000x3000@24.",
            text=text,
            names=", ".join(AIRCRAFT),
        )
    short_px, long_px = sorted(map(int, numbers.group(1, 2)))
    return Aircraft(Camera.from_35mm(long_px, short_px, parse_number(numbers[3])))
