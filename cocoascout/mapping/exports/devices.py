"""GPX for handheld GPS units, and KML for phones and Google Earth."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import shapely

from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings
from cocoascout.field.shapes import Shape, polygons
from cocoascout.field.suspects import Status, Suspect
from cocoascout.mapping.styles import STATUS_STYLES, ZONE_STYLES

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


@dataclass(frozen=True)
class Waypoint:
    name: str
    lonlat: tuple[float, float]
    description: str


def waypoint(suspect: Suspect) -> Waypoint:
    size = _("{area} m² (trees: about {trees})", area=round(suspect.area_m2), trees=suspect.trees)
    facts = (str(STATUS_STYLES[suspect.status].name), size, suspect.plot)
    return Waypoint(suspect.id, suspect.lonlat, "; ".join(filter(None, facts)))


def gpx(name: str, points: Sequence[Waypoint], *, route: bool = False) -> str:
    """With `route`, the points are also joined in order."""

    def listed(tag: str) -> str:
        return "".join(
            f'<{tag} lat="{point.lonlat[1]:.7f}" lon="{point.lonlat[0]:.7f}">'
            f"<name>{_text(point.name)}</name><desc>{_text(point.description)}</desc></{tag}>\n"
            for point in points
        )

    joined = f"<rte><name>{_text(name)}</name>\n{listed('rtept')}</rte>\n" if route and points else ""
    return (
        f'{DECLARATION}<gpx version="1.1" creator="cocoascout" xmlns="http://www.topografix.com/GPX/1/1">\n'
        f"<metadata><name>{_text(name)}</name></metadata>\n{listed('wpt')}{joined}</gpx>\n"
    )


def survey_kml(name: str, findings: Findings) -> str:
    folders = {_("Suspects"): [_pin(waypoint(s)) for s in findings.suspects if s.status != Status.REJECTED]}
    for kind, style in reversed(ZONE_STYLES.items()):
        folders[str(style.name)] = [
            _placemark(
                str(style.name),
                str(STATUS_STYLES[zone.status].name if zone.status else zone.properties()["reason"]),
                _area(zone.shape, kind),
            )
            for zone in findings.zones
            if zone.kind == kind
        ]
    plots = [areas.plot for areas in findings.plots if areas.area_ha]
    folders[_("Plots")] = [_placemark(plot.label, "", _area(plot.shape, "line")) for plot in plots]
    content = (
        f"<Folder><name>{title}</name>\n{''.join(marks)}</Folder>\n" for title, marks in folders.items() if marks
    )
    return _kml(name, "".join(content))


def route_kml(name: str, points: Sequence[Waypoint], outlines: Mapping[str, Shape]) -> str:
    marks = [_pin(point) for point in points]
    marks += [_placemark(place_id, "", _area(outline, "outbreak")) for place_id, outline in outlines.items()]
    if len(points) > 1:
        line = _coordinates(shapely.LineString([point.lonlat for point in points]))
        marks.append(_placemark(name, "", f"<styleUrl>#line</styleUrl><LineString>{line}</LineString>"))
    return _kml(name, "".join(marks))


def _kml(name: str, content: str) -> str:
    looks = {"line": ("#ffffff", 0.0)} | {kind.value: (look.colour, look.fill) for kind, look in ZONE_STYLES.items()}
    styles = "".join(
        f'<Style id="{key}"><LineStyle><color>{_abgr(colour, 1)}</color><width>2</width></LineStyle>'
        f"<PolyStyle><color>{_abgr(colour, fill)}</color></PolyStyle></Style>\n"
        for key, (colour, fill) in looks.items()
    )
    return (
        f'{DECLARATION}<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>{_text(name)}</name>\n'
        f"{styles}{content}</Document></kml>\n"
    )


def _placemark(name: str, description: str, geometry: str) -> str:
    # Viewers read a description as HTML after reading it as XML, so it is escaped for both.
    described = f"<description>{_text(escape(description, quote=False))}</description>"
    return f"<Placemark><name>{_text(name)}</name>{described}{geometry}</Placemark>\n"


def _pin(point: Waypoint) -> str:
    return _placemark(point.name, point.description, f"<Point>{_coordinates(shapely.Point(point.lonlat))}</Point>")


def _area(shape: Shape, style: str) -> str:
    parts = []
    for part in [shape] if isinstance(shape, shapely.Polygon) else polygons(shape):
        rings = [("outerBoundaryIs", part.exterior), *(("innerBoundaryIs", ring) for ring in part.interiors)]
        edges = "".join(f"<{tag}><LinearRing>{_coordinates(ring)}</LinearRing></{tag}>" for tag, ring in rings)
        parts.append(f"<Polygon>{edges}</Polygon>")
    geometry = parts[0] if len(parts) == 1 else f"<MultiGeometry>{''.join(parts)}</MultiGeometry>"
    return f"<styleUrl>#{style}</styleUrl>{geometry}"


def _coordinates(shape: Shape) -> str:
    numbers = shapely.get_coordinates(shape).ravel().tolist()
    return f"<coordinates>{('%.8f,%.8f ' * (len(numbers) // 2) % tuple(numbers)).rstrip()}</coordinates>"


def _abgr(colour: str, opacity: float) -> str:
    return f"{round(opacity * 255):02x}{colour[5:7]}{colour[3:5]}{colour[1:3]}"


def _text(text: str) -> str:
    return escape(re.sub(r"[\x00-\x1f]", " ", text), quote=False)
