"""What the pilot must read before flying a plan."""

import math
from collections.abc import Iterator, Sequence

from cocoascout.core.i18n import Message
from cocoascout.missions.plans.aircraft import LARGE_PHOTO_S, Aircraft
from cocoascout.missions.plans.elevation import ElevationFile
from cocoascout.missions.plans.flights import Flight
from cocoascout.missions.plans.pattern import (
    CLEARANCE_M,
    HIGHEST_M,
    LOWEST_M,
    SHUTTER_PER_S,
    Pattern,
    PlanOptions,
    lat_lon,
)
from cocoascout.missions.plans.surveyed_land import SurveyedLand

DJI_FLY_FOLDER = "Android/data/dji.go.v5/files/waypoint"
OFF_SURVEY_M = 15.0
"""Nearer than this to measured ground, a take-off point is in a gap of it."""


def briefing(pattern: Pattern, flights: Sequence[Flight], options: PlanOptions, *, is_for_dji: bool) -> list[Message]:
    """What holds for all the flights, with the heights first."""
    height_m, camera = pattern.height_above_takeoff_m, pattern.aircraft.camera
    over_cocoa_m = [flight.cleared.over_cocoa_m for flight in flights if flight.cleared]
    notes = [
        *_heights(pattern, flights),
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
            cm=100 * max([pattern.m_per_px, *(over_m / camera.focal_px for over_m in over_cocoa_m)]),
            shutter=SHUTTER_PER_S,
        ),
    ]
    if over_cocoa_m:
        notes.append(
            Message(
                "Set each flight's return-to-home height, and a straight return at that height (Preset, on a DJI). "
                "Check the route, the airspace and your permit first."
            )
        )
    else:
        notes.append(
            Message(
                "Set the return-to-home height to {height:g} m. Check the route, the airspace and your permit first.",
                height=math.ceil(max(height_m, LOWEST_M)),
            )
        )
    if options.takeoff_lonlat is None:
        notes.append(Message("The times allow for taking off anywhere on the plots flown, within 500 m."))
    if is_for_dji:
        notes += _loading(pattern.aircraft)
    return [Message("This flight is low enough to hit shade trees.")] * (height_m < LOWEST_M) + notes


def flight_notes(flight: Flight) -> Iterator[Message]:
    """What holds for one flight."""
    lowest_m, highest_m = flight.sortie.height_range_m
    home_m = math.ceil(max(flight.sortie.return_height_m, LOWEST_M))
    if lowest_m == highest_m:
        yield Message("Level at {height:g} m above take-off. Return to home at {home} m.", height=lowest_m, home=home_m)
    else:
        yield Message(
            "From {low:.0f} to {high:.0f} m above take-off. Return to home at {home} m.",
            low=lowest_m,
            high=highest_m,
            home=home_m,
        )
    if flight.cleared is None or flight.terrain is None:
        yield Message("The lie of this land is not known: take off from its highest part.")
        return
    cleared, land = flight.cleared, flight.terrain.land
    place = lat_lon(cleared.takeoff_lonlat)
    if cleared.highest_m > HIGHEST_M:
        yield Message(
            "It reaches {height} m above take-off or the ground, which needs a permit.",
            height=math.ceil(cleared.highest_m),
        )
    if cleared.takeoff_area is None:
        yield Message("Take off at {place} and nowhere else: the heights are counted from there.", place=place)
    elif flight.suits_any_takeoff or flight.headroom_m < 0:
        yield Message(
            "Take off inside its dotted outline in the preview: the heights allow for the lowest ground there."
        )
    else:
        yield Message(
            "Take off inside its dotted outline in the preview, at most {rise} m higher than {place}. From higher up "
            "it would pass 120 m above the ground, or be too high for the model.",
            rise=math.floor(flight.headroom_m),
            place=place,
        )
    off_m = float(land.distance_m(cleared.takeoff_lonlat)) if isinstance(land, SurveyedLand) else 0.0
    if cleared.takeoff_area is None and off_m > OFF_SURVEY_M:
        yield Message(
            "That point is {distance:.0f} m from the surveyed ground, so its level and the land on the way are "
            "guesses. Do not fly if it lies in a hollow or behind a hill.",
            distance=off_m,
        )


def _heights(pattern: Pattern, flights: Sequence[Flight]) -> Iterator[Message]:
    height_m = pattern.height_above_takeoff_m
    lands = [flight.terrain.land for flight in flights if flight.terrain]
    if not lands:
        yield Message(
            "Height: {height:g} m above take-off, not above the ground. Shade trees reach 50 m, so take off from the "
            "highest part of the farm, under open sky.",
            height=height_m,
        )
        return
    yield Message(
        "Heights are above take-off, so take off where each flight says, under open sky, and climb straight up. Where "
        "the land is known, they keep {clearance:g} m over trees of {trees:g} m, and over any taller that were "
        "measured. Masts and wires are not known.",
        clearance=CLEARANCE_M,
        trees=min(height_m, LOWEST_M) - CLEARANCE_M,
    )
    if isinstance(lands[0], ElevationFile):
        yield Message(
            "The land is from {file}, taken as bare ground. Photos are at least {height:g} m above it.",
            file=lands[0].path.name,
            height=height_m,
        )
    elif all(isinstance(land, SurveyedLand) and land.has_heights for land in lands):
        yield Message("The land and the trees are as the survey measured them.")
    else:
        yield Message("The slope is from the survey, which did not measure the trees' heights.")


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
