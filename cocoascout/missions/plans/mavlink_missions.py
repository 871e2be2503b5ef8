"""A flight as MAVLink mission items, in QGroundControl's and Mission Planner's files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from cocoascout.core.arrays import Array
from cocoascout.missions.plans.pattern import Pattern
from cocoascout.missions.plans.sorties import Sortie

ABOVE_SEA, NO_POSITION, ABOVE_TAKEOFF = 0, 2, 3
"""MAV_FRAME."""
ARDUPILOT, QUADROTOR, GROUND_SPEED, MAVLINK_TARGETING, QGC_RELATIVE = 3, 2, 1, 2, 1


class Command(IntEnum):
    WAYPOINT = 16
    RETURN_TO_LAUNCH = 20
    TAKEOFF = 22
    CHANGE_SPEED = 178
    MOUNT_CONTROL = 205
    """Superseded, but the one gimbal command that old and new ArduPilot and PX4 all obey."""
    TRIGGER_DISTANCE = 206


@dataclass(frozen=True)
class Item:
    command: Command
    params: tuple[float | None, ...]
    """All seven. None leaves the heading to the autopilot, which faces along the strip."""
    frame: int = NO_POSITION


def mission_items(sortie: Sortie, pattern: Pattern) -> Iterator[Item]:
    def go(command: Command, lonlat: Array, height_m: float) -> Item:
        lon, lat = lonlat.round(8).tolist()
        return Item(command, (0, 0, 0, None, lat, lon, float(height_m)), ABOVE_TAKEOFF)

    def shoot_now_and_every(distance_m: float) -> Item:
        return Item(Command.TRIGGER_DISTANCE, (distance_m, 0, 1, 0, 0, 0, 0))

    set_speed = Item(Command.CHANGE_SPEED, (GROUND_SPEED, pattern.speed_m_s, -1, 0, 0, 0, 0))
    yield from (go(Command.TAKEOFF, sortie.takeoff_lonlat, sortie.first_height_m), set_speed)
    yield Item(Command.MOUNT_CONTROL, (-90, 0, 0, 0, 0, 0, MAVLINK_TARGETING))
    for strip, heights_m in zip(sortie.strips_lonlat, sortie.heights_m):
        # ArduCopter can forget a speed that is set straight after take-off, but keeps one set after a waypoint.
        yield from (go(Command.WAYPOINT, strip[0], heights_m[0]), set_speed)
        yield shoot_now_and_every(pattern.photo_spacing_m)
        for n in range(1, len(strip) - 1):
            if not heights_m[n - 1] == heights_m[n] == heights_m[n + 1]:
                yield go(Command.WAYPOINT, strip[n], heights_m[n])
        yield from (go(Command.WAYPOINT, strip[-1], heights_m[-1]), shoot_now_and_every(0))
    yield Item(Command.RETURN_TO_LAUNCH, (0,) * 7)


def qgc_plan(sortie: Sortie, pattern: Pattern) -> bytes:
    height = {"AltitudeMode": QGC_RELATIVE, "AMSLAltAboveTerrain": None}
    items = [
        {"type": "SimpleItem", "autoContinue": True, "doJumpId": number, **vars(item)}
        | ({"Altitude": item.params[-1], **height} if item.frame == ABOVE_TAKEOFF else {})
        for number, item in enumerate(mission_items(sortie, pattern), 1)
    ]
    mission = {
        "version": 2,
        "firmwareType": ARDUPILOT,
        "vehicleType": QUADROTOR,
        "globalPlanAltitudeMode": QGC_RELATIVE,
        "cruiseSpeed": pattern.speed_m_s,
        "hoverSpeed": pattern.speed_m_s,
        "plannedHomePosition": [*sortie.takeoff_lonlat[::-1].round(8).tolist(), 0],
        "items": items,
    }
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "cocoascout",
        "mission": mission,
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
    }
    return json.dumps(plan, indent=2).encode()


def waypoints(sortie: Sortie, pattern: Pattern) -> bytes:
    """Row 0 is home, which the autopilot replaces with the place where it is armed."""
    home = Item(Command.WAYPOINT, (0, 0, 0, 0, *sortie.takeoff_lonlat[::-1].tolist(), 0), ABOVE_SEA)
    lines = ["QGC WPL 110"]
    for number, item in enumerate([home, *mission_items(sortie, pattern)]):
        cells = [number, int(number == 0), item.frame, item.command, *(f"{value or 0:.8f}" for value in item.params), 1]
        lines.append("\t".join(map(str, cells)))
    return "".join(f"{line}\r\n" for line in lines).encode()
