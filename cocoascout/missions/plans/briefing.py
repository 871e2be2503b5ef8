"""What the pilot must read before flying a plan."""

from collections.abc import Iterator

from cocoascout.core.i18n import Message
from cocoascout.missions.plans.aircraft import LARGE_PHOTO_S, Aircraft
from cocoascout.missions.plans.pattern import LOWEST_M, SHUTTER_PER_S, Pattern, PlanOptions

DJI_FLY_FOLDER = "Android/data/dji.go.v5/files/waypoint"


def briefing(pattern: Pattern, options: PlanOptions, *, is_for_dji: bool) -> list[Message]:
    height_m, camera = pattern.height_above_takeoff_m, pattern.aircraft.camera
    notes = [
        Message(
            "Height: {height:g} m above take-off, not above the ground. Shade trees reach 50 m, so take off from the "
            "highest part of the farm, under open sky.",
            height=height_m,
        ),
        Message(
            "Speed: {speed:g} m/s, with a photo every {step:.0f} m. Overlap: {front:g}% front, {side:g}% side.",
            speed=pattern.speed_m_s,
            step=pattern.photo_spacing_m,
            front=options.front_overlap_pct,
            side=options.side_overlap_pct,
        ),
        Message(
            "Camera: {width} × {height} photos, {cm:.1f} cm a pixel. Use a shutter of 1/{shutter} s or faster.",
            width=camera.width_px,
            height=camera.height_px,
            cm=100 * pattern.m_per_px,
            shutter=SHUTTER_PER_S,
        ),
        Message(
            "Set the return-to-home height to {height:g} m. Check the route, the airspace and your permit first.",
            height=max(height_m, LOWEST_M),
        ),
    ]
    if options.takeoff_lonlat is None:
        notes.append(Message("The times allow for taking off anywhere on the plots flown, within 500 m."))
    if is_for_dji:
        notes += _loading(pattern.aircraft)
    return [Message("This flight is low enough to hit shade trees.")] * (height_m < LOWEST_M) + notes


def _loading(aircraft: Aircraft) -> Iterator[Message]:
    if aircraft.interval_s < LARGE_PHOTO_S:
        yield Message("Do not set the camera to 48 or 50 MP: it would need 5 s between photos, and skip some.")
    if aircraft.enterprise:
        yield Message("For a DJI {name}. In DJI Pilot 2, import the file as a flight route.", name=aircraft.title)
        return
    if aircraft.title:
        yield Message("For a DJI {name}, which stops for each photo.", name=aircraft.title)
    else:
        yield Message("The aircraft is not known, so the file is for DJI Fly. If it uses DJI Pilot 2, name it.")
    yield Message(
        "In DJI Fly, save any waypoint mission. Then plug in the controller, open the newest folder in {folder}, and "
        "put this file in place of the .kmz there, under the same name.",
        folder=DJI_FLY_FOLDER,
    )
    yield Message("Do not edit or save the mission again in DJI Fly: that is reported to scramble the route.")
    yield Message("Select the wide camera and point it straight down before you start.")
