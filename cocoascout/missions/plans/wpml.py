"""What DJI's two dialects of its Waypoint Markup Language share.

Every photo is a waypoint. WPML can also trigger by distance, but consumer aircraft are reported to ignore that.
"""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from cocoascout.missions.plans.pattern import Pattern
from cocoascout.missions.plans.sorties import Sortie

Fields = Mapping[str, object]
"""A mapping nests, and a list repeats its element."""
NAMESPACES = {"xmlns": "http://www.opengis.net/kml/2.2", "xmlns:wpml": "http://www.dji.com/wpmz/1.0.2"}
KML_ELEMENTS = ("Document", "Folder", "Placemark", "Point", "coordinates")
STOP = "toPointAndStopWithDiscontinuityCurvature"


@dataclass(frozen=True)
class Waypoint:
    index: int
    place: Fields
    height_m: float
    starts_strip: bool
    ends_strip: bool


def waypoints_of(sortie: Sortie) -> Iterator[Waypoint]:
    indices = count()
    for strip, heights_m in zip(sortie.strips_lonlat, sortie.heights_m):
        for n, ((lon, lat), height_m) in enumerate(zip(strip, heights_m.tolist())):
            index = next(indices)
            place = {"Point": {"coordinates": f"{lon:.8f},{lat:.8f}"}, "index": index}
            yield Waypoint(index, place, height_m, starts_strip=n == 0, ends_strip=n == len(strip) - 1)


def mission_config(sortie: Sortie, pattern: Pattern) -> Fields:
    """Straight up through the shade trees before moving, and home above them."""
    return {
        "flyToWaylineMode": "safely",
        "finishAction": "goHome",
        "exitOnRCLost": "executeLostAction",
        "executeRCLostAction": "goBack",
        "globalTransitionalSpeed": pattern.speed_m_s,
        "globalRTHHeight": sortie.return_height_m,
    }


def look_down(yaw_base: str) -> tuple[str, Fields]:
    """Doing it again on each strip mends a gimbal that was moved while the flight was paused."""
    return "gimbalRotate", {
        "gimbalHeadingYawBase": yaw_base,
        "gimbalRotateMode": "absoluteAngle",
        "gimbalPitchRotateEnable": 1,
        "gimbalPitchRotateAngle": -90,
        "gimbalRollRotateEnable": 0,
        "gimbalRollRotateAngle": 0,
        "gimbalYawRotateEnable": 0,
        "gimbalYawRotateAngle": 0,
        "gimbalRotateTimeEnable": 0,
        "gimbalRotateTime": 0,
        "payloadPositionIndex": 0,
    }


def action_group(
    waypoint: Waypoint, actions: Sequence[tuple[str, Fields]], *, number: int, mode: str, first_action: int = 0
) -> Fields:
    return {
        "actionGroupId": number,
        "actionGroupStartIndex": waypoint.index,
        "actionGroupEndIndex": waypoint.index,
        "actionGroupMode": mode,
        "actionTrigger": {"actionTriggerType": "reachPoint"},
        "action": [
            {"actionId": action_id, "actionActuatorFunc": name, "actionActuatorFuncParam": parameters}
            for action_id, (name, parameters) in enumerate(actions, first_action)
        ],
    }


def packed(template: Fields, waylines: Fields) -> bytes:
    """The template is what the controller shows and edits; the waylines are what the aircraft flies."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, document in (("template.kml", template), ("waylines.wpml", waylines)):
            root = Element("kml", NAMESPACES)
            _add(root, {"Document": document})
            ElementTree.indent(root)
            archive.writestr(f"wpmz/{name}", ElementTree.tostring(root, "UTF-8", xml_declaration=True))
    return buffer.getvalue()


def _add(parent: Element, fields: Fields) -> None:
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            child = SubElement(parent, name if name in KML_ELEMENTS else f"wpml:{name}")
            if isinstance(value, Mapping):
                _add(child, value)
            else:
                child.text = str(value)
