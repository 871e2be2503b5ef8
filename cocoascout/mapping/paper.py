"""Pages for printing, and the small maps on them. They hold no script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import jinja2
import numpy as np
import shapely
from PIL import Image

from cocoascout.core.arrays import Array
from cocoascout.core.days import day_of
from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.geo import LocalFrame
from cocoascout.core.i18n import _, language
from cocoascout.field.shapes import Shape, frame_at, polygons, to_metres
from cocoascout.field.sites import site_of
from cocoascout.mapping.styles import ZONE_STYLES
from cocoascout.mapping.suspect_pictures import as_jpeg, data_url, ground_picture

MARGIN_M = 12
PX_PER_MM = 6


@dataclass(frozen=True, eq=False)
class Sketch:
    """A north-up map of a given size, in which positions are millimetres from the top left."""

    site: Site | None
    frame: LocalFrame
    north_west_m: Array
    m_per_mm: float
    size_mm: tuple[int, int]

    @classmethod
    def around(cls, evidence: Evidence, shape: Shape, size_mm: tuple[int, int]) -> "Sketch":
        site = site_of(evidence, shape)
        frame = site.frame if site else frame_at(shape)
        bounds_m = np.reshape(to_metres(frame, shape).bounds, (2, 2))
        m_per_mm = float(((np.ptp(bounds_m, axis=0) + 2 * MARGIN_M) / size_mm).max())
        return cls(site, frame, bounds_m.mean(0) + np.multiply(size_mm, (-0.5, 0.5)) * m_per_mm, m_per_mm, size_mm)

    @cached_property
    def box_m(self) -> Array:
        return np.array([self.north_west_m, self.north_west_m + np.multiply(self.size_mm, (1, -1)) * self.m_per_mm])

    @cached_property
    def window(self) -> Shape:
        """In degrees, and a little wider than the paper so that clipped edges fall outside it."""
        return shapely.box(*self.frame.to_lonlat(self.box_m).ravel()).buffer(1e-4, join_style="mitre")

    @property
    def scale_m(self) -> int:
        """A round length for the scale bar."""
        longest_m = self.size_mm[0] / 4 * self.m_per_mm
        power = 10 ** math.floor(math.log10(longest_m))
        return int(max(step * power for step in (1, 2, 5) if step * power <= longest_m))

    def at(self, lonlat: Array | Sequence[float]) -> Array:
        return np.asarray(((self.frame.to_xy(lonlat) - self.north_west_m) * (1, -1) / self.m_per_mm).round(2))

    def line(self, lonlat: Array) -> str:
        return "M" + " ".join(f"{x},{y}" for x, y in self.at(lonlat).tolist())

    def path(self, shapes: Sequence[Shape]) -> str:
        every = np.array(shapes, object)
        clipped = shapely.intersection(every[shapely.intersects(self.window, every)], self.window)
        return "".join(self.line(shapely.get_coordinates(ring)) + "Z" for ring in shapely.get_rings(polygons(clipped)))

    def background(self) -> str | None:
        """The mosaic, paled to spare ink and to let lines show in black and white."""
        if self.site is None or self.site.mosaic is None:
            return None
        picture = ground_picture(self.site, self.box_m, (self.size_mm[0] * PX_PER_MM, self.size_mm[1] * PX_PER_MM))
        return data_url(as_jpeg(Image.blend(picture, Image.new("RGB", picture.size, "white"), 0.5), quality=70))


def render(template: str, **values: object) -> str:
    """In the current language."""
    return _templates().get_template(template).render(language=language(), **values)


def number(value: float, decimals: int | None = None) -> str:
    text = f"{value:g}" if decimals is None else f"{value:.{decimals}f}"
    return text.replace(".", ",") if language() == "fr" else text


def money(amount: float) -> str:
    """With no decimals if it is whole."""
    grouped = f"{amount:,.2f}".removesuffix(".00").replace(",", "\N{NO-BREAK SPACE}")
    return grouped.replace(".", ",") if language() == "fr" else grouped


def _day(when: float | str) -> str:
    return day_of(when).strftime("%d/%m/%Y")


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.globals |= {"_": _, "number": number, "money": money, "day": _day, "styles": ZONE_STYLES}
    return environment
