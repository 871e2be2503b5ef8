"""A watch as the JSON that `static/live.js` draws."""

import math
import zlib
from typing import TYPE_CHECKING, Any

from cocoascout.core.errors import explain
from cocoascout.core.i18n import _
from cocoascout.stream.clock import now_s

if TYPE_CHECKING:
    from cocoascout.stream.alerts import Alert
    from cocoascout.stream.watch import Watch

TRAIL_S, LOST_S = 20, 5


def state_of(watch: "Watch") -> dict[str, Any]:
    """Small, for the page asks several times a second. It fetches the frame and the map when their numbers change."""
    shown_frame, video, live_map, at_s = watch.scorer.shown_frame, watch.video, watch.map, now_s()
    age_s = watch.telemetry.age_s
    fixes = [fix for fix in watch.telemetry.fixes_at(at_s - age_s - s for s in range(TRAIL_S)) if fix]
    picture_map = watch.alerts.loose.picture_map
    # The map of a flight that has had positions gives way to the pictures' only while they are missing in flight.
    is_position_lost = age_s > LOST_S and not (watch.stopping.is_set() and live_map.evidence.sites)
    return {
        "phase": "ended" if watch.outcome.done() else "stopping" if watch.stopping.is_set() else "watching",
        "failure": _failure(watch),
        "ending": _ending(watch),
        "has_had_video": watch.has_had_video,
        "is_without_position": watch.telemetry.address is None or (picture_map is not None and is_position_lost),
        "picture_map": picture_map and zlib.crc32(picture_map),
        "problems": [str(problem) for problem in watch.problems],
        "assumptions": [str(note) for note in dict.fromkeys([*watch.notes(), *live_map.evidence.assumptions])],
        "frame": shown_frame and shown_frame.number,
        "unjudged": shown_frame and shown_frame.unjudged and str(shown_frame.unjudged),
        "map": live_map.number,
        "health": {
            "frames_per_s": video.frames_per_s,
            "decoded": video.decoded,
            "stale": video.stale,
            "damaged": video.damaged,
            "interruptions": video.interruptions,
            "frame_age_s": shown_frame and at_s - shown_frame.due_s,
            "delay_s": watch.recorder.delay_s,
            "is_delay_measured": watch.is_delay_measured,
            "position_age_s": age_s if math.isfinite(age_s) else None,
        },
        "trail": [(fix.lat, fix.lon) for fix in fixes],
        "heading_deg": fixes[0].yaw_deg if fixes else None,
        "raised": watch.alerts.raised,
        "alerts": [_alert(alert) for alert in watch.alerts.standing()],
    }


def _alert(alert: "Alert") -> dict[str, Any]:
    suspect = alert.suspect
    place = suspect and {"at": suspect.lonlat[::-1], "area_m2": suspect.area_m2, "views": suspect.views}
    return {
        "id": alert.id,
        "at_s": alert.at_s,
        "place": place,
        "number": alert.number,
        "picture": zlib.crc32(alert.jpeg),
    }


def _ending(watch: "Watch") -> str:
    if watch.has_had_video:
        return _("The results and the recording are saved.")
    if watch.has_had_telemetry:
        return _("No video came, so only the telemetry is saved. Check the video's address.")
    return _("Nothing came, so there is no survey. Check the address, and that the stream was started.")


def _failure(watch: "Watch") -> str | None:
    if not watch.outcome.done() or (error := watch.outcome.exception()) is None:
        return None
    return str(explain(error) or _("The watch has failed. Its recording can still be surveyed."))
