"""A flight in DJI's Waypoint Markup Language.

Every photo is a waypoint. WPML can also trigger by distance, but consumer aircraft are reported to ignore that.
"""

import io
import zipfile
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from cocoascout.missions.plans.pattern import Pattern
from cocoascout.missions.plans.sorties import Sortie

NAMESPACES = {"xmlns": "http://www.opengis.net/kml/2.2", "xmlns:wpml": "http://www.dji.com/wpmz/1.0.2"}
STOP = "toPointAndStopWithDiscontinuityCurvature"
PASS = "toPointAndPassWithContinuityCurvature"
ALONG_THE_STRIP = {"waypointHeadingMode": "followWayline", "waypointHeadingPathMode": "followBadArc"}
TAKE_PHOTO = {"payloadPositionIndex": 0, "fileSuffix": "cocoa", "useGlobalPayloadLensIndex": 1}
LOOK_DOWN = {
    "payloadPositionIndex": 0,
    "gimbalHeadingYawBase": "north",
    "gimbalRotateMode": "absoluteAngle",
    "gimbalPitchRotateEnable": 1,
    "gimbalPitchRotateAngle": -90,
    "gimbalRollRotateEnable": 0,
    "gimbalRollRotateAngle": 0,
    "gimbalYawRotateEnable": 0,
    "gimbalYawRotateAngle": 0,
    "gimbalRotateTimeEnable": 0,
    "gimbalRotateTime": 0,
}


def kmz(sortie: Sortie, pattern: Pattern) -> bytes:
    """The template is what the controller shows and edits; the waylines are what the aircraft flies."""
    height_m = pattern.height_above_takeoff_m
    template = {
        "templateType": "waypoint",
        "waylineCoordinateSysParam": {"coordinateMode": "WGS84", "heightMode": "relativeToStartPoint"},
        "globalHeight": height_m,
        "gimbalPitchMode": "usePointSetting",
        "globalWaypointHeadingParam": ALONG_THE_STRIP,
        "globalWaypointTurnMode": STOP,
        "globalUseStraightLine": 1,
        "payloadParam": {"payloadPositionIndex": 0, "imageFormat": "wide"},
    }
    template_point = {
        "ellipsoidHeight": height_m,
        "height": height_m,
        "useGlobalHeight": 1,
        "useGlobalSpeed": 1,
        "useGlobalHeadingParam": 1,
        "useGlobalTurnParam": 0,
        "gimbalPitchAngle": -90,
    }
    wayline = {"executeHeightMode": "relativeToStartPoint", "waylineId": 0}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("wpmz/template.kml", _document(sortie, pattern, template, template_point))
        archive.writestr("wpmz/waylines.wpml", _document(sortie, pattern, wayline, {"executeHeight": height_m}))
    return buffer.getvalue()


def _document(sortie: Sortie, pattern: Pattern, route: Mapping[str, object], point: Mapping[str, object]) -> bytes:
    root = Element("kml", NAMESPACES)
    document = SubElement(root, "Document")
    config = {
        "flyToWaylineMode": "safely",
        "finishAction": "goHome",
        "exitOnRCLost": "executeLostAction",
        "executeRCLostAction": "goBack",
        # Straight up through the shade trees before moving, and home above them.
        "takeOffSecurityHeight": pattern.height_above_takeoff_m,
        "globalTransitionalSpeed": pattern.speed_m_s,
        "globalRTHHeight": pattern.height_above_takeoff_m,
        "droneInfo": {"droneEnumValue": pattern.aircraft.dji_drone, "droneSubEnumValue": 0},
        "payloadInfo": {"payloadEnumValue": pattern.aircraft.dji_payload, "payloadPositionIndex": 0},
    }
    _add(document, {"missionConfig": config})
    folder = SubElement(document, "Folder")
    _add(folder, {"templateId": 0, **route, "autoFlightSpeed": pattern.speed_m_s})
    photos = [(lonlat, n == 0, n == len(strip) - 1) for strip in sortie.strips_lonlat for n, lonlat in enumerate(strip)]
    for index, ((lon, lat), first, last) in enumerate(photos):
        placemark = SubElement(folder, "Placemark")
        SubElement(SubElement(placemark, "Point"), "coordinates").text = f"{lon:.8f},{lat:.8f}"
        # Looking down again on each strip mends a gimbal that was moved while the flight was paused.
        actions = [("gimbalRotate", LOOK_DOWN)] * first + [("takePhoto", TAKE_PHOTO)]
        turn = {"waypointTurnMode": STOP if first or last else PASS, "waypointTurnDampingDist": 0.2}
        motion = {
            "waypointSpeed": pattern.speed_m_s,
            "waypointHeadingParam": ALONG_THE_STRIP,
            "waypointTurnParam": turn,
        }
        _add(
            placemark, {"index": index, **point, **motion, "useStraightLine": 1, "actionGroup": _group(index, actions)}
        )
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "UTF-8", xml_declaration=True))


def _group(index: int, actions: list[tuple[str, dict[str, object]]]) -> Mapping[str, object]:
    return {
        "actionGroupId": index,
        "actionGroupStartIndex": index,
        "actionGroupEndIndex": index,
        "actionGroupMode": "sequence",
        "actionTrigger": {"actionTriggerType": "reachPoint"},
        "action": [
            {"actionId": number, "actionActuatorFunc": name, "actionActuatorFuncParam": parameters}
            for number, (name, parameters) in enumerate(actions)
        ],
    }


def _add(parent: Element, fields: Mapping[str, object]) -> None:
    """A mapping nests, and a list repeats its element."""
    for name, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            child = SubElement(parent, f"wpml:{name}")
            if isinstance(value, Mapping):
                _add(child, value)
            else:
                child.text = str(value)
