"""A flight for DJI Pilot 2, by DJI's published WPML definition."""

from collections.abc import Callable

from cocoascout.missions.plans import wpml
from cocoascout.missions.plans.aircraft import Enterprise
from cocoascout.missions.plans.pattern import Pattern
from cocoascout.missions.plans.sorties import Sortie
from cocoascout.missions.plans.wpml import STOP, Fields, Waypoint

PASS = "toPointAndPassWithContinuityCurvature"
ALONG_THE_STRIP = {"waypointHeadingMode": "followWayline", "waypointHeadingPathMode": "followBadArc"}


def kmz(sortie: Sortie, pattern: Pattern, aircraft: Enterprise) -> bytes:
    lowest_m, highest_m = sortie.height_range_m
    config = {
        **wpml.mission_config(sortie, pattern),
        "takeOffSecurityHeight": sortie.first_height_m,
        "droneInfo": {"droneEnumValue": aircraft.drone, "droneSubEnumValue": aircraft.sub_type},
        "payloadInfo": {"payloadEnumValue": aircraft.payload, "payloadPositionIndex": 0},
    }

    def document(route: Fields, point: Callable[[float], Fields]) -> Fields:
        marks = [
            {**at.place, **point(at.height_m), **_flying(at, pattern, aircraft)} for at in wpml.waypoints_of(sortie)
        ]
        folder = {"templateId": 0, **route, "autoFlightSpeed": pattern.speed_m_s, "Placemark": marks}
        return {"missionConfig": config, "Folder": folder}

    template = {
        "templateType": "waypoint",
        "waylineCoordinateSysParam": {"coordinateMode": "WGS84", "heightMode": "relativeToStartPoint"},
        "globalHeight": highest_m,
        "gimbalPitchMode": "usePointSetting",
        "globalWaypointHeadingParam": ALONG_THE_STRIP,
        "globalWaypointTurnMode": STOP,
        "globalUseStraightLine": 1,
        "payloadParam": {"payloadPositionIndex": 0, "imageFormat": aircraft.lens},
    }

    def template_point(height_m: float) -> Fields:
        return {
            "ellipsoidHeight": height_m,
            "height": height_m,
            "useGlobalHeight": int(lowest_m == highest_m),
            "useGlobalSpeed": 1,
            "useGlobalHeadingParam": 1,
            "useGlobalTurnParam": 0,
            "gimbalPitchAngle": -90,
        }

    def wayline_point(height_m: float) -> Fields:
        return {"executeHeight": height_m}

    wayline = {"executeHeightMode": "relativeToStartPoint", "waylineId": 0}
    return wpml.packed(document(template, template_point), document(wayline, wayline_point))


def _flying(waypoint: Waypoint, pattern: Pattern, aircraft: Enterprise) -> Fields:
    photo = {"payloadPositionIndex": 0, "fileSuffix": "cocoa", "useGlobalPayloadLensIndex": 1}
    if aircraft.names_lens_at_each_photo:
        photo |= {"payloadLensIndex": aircraft.lens, "useGlobalPayloadLensIndex": 0}
    actions = [wpml.look_down("north")] if waypoint.starts_strip else []
    turn = STOP if waypoint.starts_strip or waypoint.ends_strip else PASS
    return {
        "waypointSpeed": pattern.speed_m_s,
        "waypointHeadingParam": ALONG_THE_STRIP,
        "waypointTurnParam": {"waypointTurnMode": turn, "waypointTurnDampingDist": 0.2},
        "useStraightLine": 1,
        "actionGroup": wpml.action_group(
            waypoint, [*actions, ("takePhoto", photo)], number=waypoint.index, mode="sequence"
        ),
    }
