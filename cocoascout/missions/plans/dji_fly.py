"""A flight for DJI Fly. DJI publishes no definition: its fields are those of drone-tm's and FlyPath's files."""

import time
from collections.abc import Iterator
from itertools import count

from cocoascout.missions.plans import wpml
from cocoascout.missions.plans.pattern import Pattern
from cocoascout.missions.plans.sorties import Sortie
from cocoascout.missions.plans.wpml import STOP, Fields, Waypoint

ANY_CONSUMER_AIRCRAFT = {"droneEnumValue": 68, "droneSubEnumValue": 0}
ALONG_THE_STRIP = {
    "waypointHeadingMode": "followWayline",
    "waypointHeadingAngle": 0,
    "waypointPoiPoint": "0.000000,0.000000,0.000000",
    "waypointHeadingAngleEnable": 0,
    "waypointHeadingPathMode": "followBadArc",
    "waypointHeadingPoiIndex": 0,
}
TAKE_PHOTO = "takePhoto", {"payloadPositionIndex": 0}
"""It names no lens: the aircraft uses the one that is selected."""


def kmz(sortie: Sortie, pattern: Pattern) -> bytes:
    config = {**wpml.mission_config(sortie, pattern), "droneInfo": ANY_CONSUMER_AIRCRAFT}
    now_ms, numbers = round(1000 * time.time()), count(1)
    template = {"author": "cocoascout", "createTime": now_ms, "updateTime": now_ms, "missionConfig": config}
    route = {
        "templateId": 0,
        "executeHeightMode": "relativeToStartPoint",
        "waylineId": 0,
        "distance": 0,
        "duration": 0,
        "autoFlightSpeed": pattern.speed_m_s,
        "Placemark": [_placemark(waypoint, pattern, numbers) for waypoint in wpml.waypoints_of(sortie)],
    }
    return wpml.packed(template, {"missionConfig": config, "Folder": route})


def _placemark(waypoint: Waypoint, pattern: Pattern, numbers: Iterator[int]) -> Fields:
    actions = [wpml.look_down("aircraft"), TAKE_PHOTO] if waypoint.starts_strip else [TAKE_PHOTO]
    return {
        **waypoint.place,
        "executeHeight": waypoint.height_m,
        "waypointSpeed": pattern.speed_m_s,
        "waypointHeadingParam": ALONG_THE_STRIP,
        # With any other turn, these aircraft bow their strips.
        "waypointTurnParam": {"waypointTurnMode": STOP, "waypointTurnDampingDist": 0},
        "useStraightLine": 1,
        "actionGroup": [
            wpml.action_group(waypoint, [action], number=number, mode="parallel", first_action=number)
            for action, number in zip(actions, numbers)
        ],
        "waypointGimbalHeadingParam": {"waypointGimbalPitchAngle": -90, "waypointGimbalYawAngle": 0},
    }
