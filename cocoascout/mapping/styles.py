"""How each kind of thing is named and coloured, on screen, on paper and in KML."""

from dataclasses import dataclass

from cocoascout.core.i18n import Message
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind


@dataclass(frozen=True)
class Style:
    name: Message
    colour: str
    fill: float = 0.0
    """Opacity."""


# Nothing is green, since it all lies on foliage, and no fill is yellow, which would make healthy trees look sick.
ZONE_STYLES = {
    Kind.UNSEEN: Style(Message("Unseen"), "#5b6470", 0.75),
    Kind.CORDON: Style(Message("Cordon"), "#ffc9ad", 0.3),
    Kind.REPLANT: Style(Message("Replant"), "#4cc9f0", 0.18),
    Kind.REMOVAL: Style(Message("Removal"), "#ff8a1f"),
    Kind.OUTBREAK: Style(Message("Outbreak"), "#ff2d55", 0.12),
}
"""From the bottom of the drawing to the top."""
STATUS_STYLES = {
    Status.CONFIRMED: Style(Message("Confirmed"), "#c1121f"),
    Status.SUSPECTED: Style(Message("Suspected"), "#b45309"),
    Status.REJECTED: Style(Message("Rejected"), "#5b6470"),
}
HEAT_COLOURS = ("#3b2f9e", "#b5179e", "#ff4d8d")
"""At the three `heat_stops`."""


def heat_stops(threshold: float) -> tuple[float, float, float]:
    """Paths and red young leaves score up to about 60% of the threshold, and stay clear."""
    return 0.7 * threshold, threshold, 1 + 1e-6
