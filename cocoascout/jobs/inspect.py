"""The check before leaving the farm: what a card holds, and what to fly again. Nothing is aligned or scored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from cocoascout.core.arrays import Array
from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Cover
from cocoascout.core.frames import Frame
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.core.surface import USUAL_CANOPY_M
from cocoascout.field.plots import Plot, check_plots
from cocoascout.field.register import Register
from cocoascout.jobs.flight_check import FlightCheck
from cocoascout.missions.card import NO_OPTIONS, Card, read_card
from cocoascout.missions.options import CardOptions
from cocoascout.models.loading import model_folder
from cocoascout.models.manifest import Manifest, read_manifest
from cocoascout.readers.plot_files import read_plots
from cocoascout.seeing.check import LEAST_SIDE_PX, Quality
from cocoascout.seeing.conditions import condition_notes, count_smeared
from cocoascout.seeing.horizon import SHOWS_SKY
from cocoascout.seeing.true_colour import not_colour
from cocoascout.survey.choose import Scale
from cocoascout.survey.clearance import measure_heights
from cocoascout.survey.coverage import Footprints, clearance_m
from cocoascout.survey.gather import SizeFor, long_side_px
from cocoascout.survey.sample import sample, split_sites, tagged_m_per_px
from cocoascout.survey.window_check import check_site
from cocoascout.survey.windows import in_scale, tilings
from cocoascout.survey.working_pictures import check_frame

SAMPLED_PICTURES = 24
MIN_FORWARD_OVERLAP, MIN_SIDE_OVERLAP = 0.5, 0.3
MAX_FAULTY_SHARE = 0.15
MIN_CLEARANCE_M = 12
HOLES_NAMED = 5


def check_flight(
    path: Path,
    plots: Path | None = None,
    options: CardOptions = NO_OPTIONS,
    model_name: str | Path = "canopy",
    progress: Progress = silent,
) -> FlightCheck:
    """A card with nothing usable is no error here: its advice says what is missing."""
    manifest, plot_list = read_manifest(model_folder(model_name)), read_plots(Path(plots)) if plots else []
    with read_card(Path(path), options, progress) as card:
        assumptions = [*card.assumptions, *Register.of(plot_list).notes]
        check = FlightCheck(card.name, card.files, assumptions, manifest.max_m_per_px, card.simulated)
        try:
            frames = card.require_frames()
            if card.orthomosaics:
                return _check_orthomosaic(check, card, plot_list, manifest, progress)
        except UserError as error:
            return replace(check, advice=[error.message])
        if manifest.m_per_px is not None:
            sampled = sample(frames)
            frames = [spot[0] for spot in sampled.spots]
            check = _with_reasons(check, {skipped.file: skipped.reason for skipped in sampled.skipped}, is_spare=True)
        if not frames:
            return replace(check, advice=[Message("The camera never looks down. Fly again with it straight down.")])
        check = _with_sample(replace(check, views=len(frames)), card, frames, _size_for(manifest), progress=progress)
        if manifest.m_per_px is None:
            return replace(check, advice=list(_picture_advice(check)))
        used = {report.file for report in check.files if not report.reason}
        measured = measure_heights([frame for frame in frames if frame.file in used], card.pictures)
    if frames := measured.frames:
        check = replace(check, views=len(frames), assumptions=[*check.assumptions, *measured.assumptions])
        check = _with_geometry(check, frames, plot_list)
    flying = [*_flying_advice(check, frames, manifest), *_plot_advice(check, card.lonlat, plot_list)] if frames else []
    return replace(check, advice=[*_picture_advice(check), *flying])


def _check_orthomosaic(
    check: FlightCheck, card: Card, plots: Sequence[Plot], manifest: Manifest, progress: Progress
) -> FlightCheck:
    if manifest.m_per_px is None:
        raise UserError("{model} judges close-ups. An orthomosaic needs a canopy model.", model=manifest.name)
    scale = Scale(manifest.m_per_px, manifest.max_m_per_px)
    mosaics, coarse = in_scale(card.orthomosaics, scale)
    check = _with_reasons(check, {skipped.file: skipped.reason for skipped in coarse})
    if not mosaics:
        return replace(check, advice=[coarse[0].reason])
    site_tilings = tilings(mosaics, scale)
    sites = [check_site(tiling, plots, scale, sampled=SAMPLED_PICTURES, progress=progress) for tiling in site_tilings]
    qualities = [quality for site in sites for quality in site.qualities]
    check = replace(
        _with_qualities(check, qualities),
        views=sum(len(tiling.windows) for tiling in site_tilings),
        sites=len(sites),
        m_per_px=median(mosaic.place.m_per_px for mosaic in mosaics),
        sampled=len(qualities),
        plots=[cover for site in sites for cover in site.plots],
        holes=sorted((hole for site in sites for hole in site.holes), key=lambda hole: -hole.area_m2),
    )
    empty = [] if qualities else [Message("It holds only empty pixels.")]
    return replace(check, advice=[*empty, *_picture_advice(check), *_plot_advice(check, card.lonlat, plots)])


def _with_reasons(check: FlightCheck, reasons: dict[str, Message], is_spare: bool = False) -> FlightCheck:
    files = [replace(r, reason=reasons[r.file], is_spare=is_spare) if r.file in reasons else r for r in check.files]
    return replace(check, files=files)


def _size_for(manifest: Manifest) -> SizeFor:
    """As in a survey, so that the two agree on what is blurred."""
    if manifest.m_per_px is None:
        return lambda _: LEAST_SIDE_PX
    scale = Scale(manifest.m_per_px, manifest.max_m_per_px)
    return lambda frame: long_side_px(frame, tagged_m_per_px(frame), scale)


def _with_sample(
    check: FlightCheck, card: Card, frames: Sequence[Frame], size_for: SizeFor, *, progress: Progress
) -> FlightCheck:
    chosen = frames[:: math.ceil(len(frames) / SAMPLED_PICTURES)]
    refusals = {Cover.NOT_TRUE_COLOUR: not_colour().message, Cover.HORIZON: SHOWS_SKY}
    qualities, refused = [], []
    for done, (frame, rgb) in enumerate(card.pictures(chosen, size_for), 1):
        if isinstance(rgb, Message):
            refused.append((frame, rgb))
        elif (quality := check_frame(frame, rgb, size_for(frame)).quality).fault in refusals:
            refused.append((frame, refusals[quality.fault]))
        else:
            qualities.append(quality)
        progress(Message("Checking sharpness"), done, len(chosen))
    check = _with_reasons(check, {frame.file: not_colour().message for frame in frames if not frame.is_true_colour})
    for frame, reason in refused:
        if frame.time_s is None:
            check = _with_reasons(check, {frame.file: reason}, is_spare=reason == SHOWS_SKY)
    at_horizon = sum(reason == SHOWS_SKY for _, reason in refused)
    check = replace(check, sampled=len(chosen), unreadable=len(refused) - at_horizon, at_horizon=at_horizon)
    return _with_qualities(check, qualities)


def _with_qualities(check: FlightCheck, qualities: Sequence[Quality]) -> FlightCheck:
    faults = [quality.fault for quality in qualities]
    return replace(
        check,
        blurred=faults.count(Cover.BLURRED),
        badly_exposed=faults.count(Cover.BADLY_EXPOSED),
        veiled=faults.count(Cover.VEILED),
        smeared=count_smeared(qualities),
        conditions=condition_notes(qualities),
    )


def _with_geometry(check: FlightCheck, frames: Sequence[Frame], plots: Sequence[Plot]) -> FlightCheck:
    sites = [Footprints.of(site, site_frames) for site, site_frames in split_sites(frames)]
    covers = [site.cover(plots) for site in sites]
    forward = [overlap for site in sites for overlap in site.forward_overlaps()]
    side = [overlap for site in sites for overlap in site.side_overlaps()]
    return replace(
        check,
        sites=len(sites),
        m_per_px=median(map(_m_per_px, frames)),
        forward_overlap=median(forward) if forward else None,
        side_overlap=median(side) if len(side) > 1 else None,
        plots=[cover for plot_covers, _ in covers for cover in plot_covers],
        holes=sorted((hole for _, holes in covers for hole in holes), key=lambda hole: -hole.area_m2),
    )


def _m_per_px(frame: Frame) -> float:
    return clearance_m(frame) / frame.camera.focal_px


def _picture_advice(check: FlightCheck) -> Iterator[Message]:
    if lost := [report for report in check.files if report.is_lost]:
        yield Message(
            "Photos or videos that cannot be used: {count}. For example, {file}: {reason}",
            count=len(lost),
            file=lost[0].file,
            reason=lost[0].reason,
        )
    elif check.unreadable:
        yield Message("Parts of the video are damaged or not in true colour. Play it, and copy it again.")
    if check.at_horizon > check.sampled / 3:
        yield Message("Many pictures show the horizon. Fly again with the camera straight down.")
    if check.blurred > MAX_FAULTY_SHARE * check.sampled:
        yield Message("Many pictures are blurred. Fly again, slower or with a faster shutter, and check the focus.")
    if check.badly_exposed > MAX_FAULTY_SHARE * check.sampled:
        yield Message("Many pictures are too dark or too bright. Fly again with automatic exposure, in daylight.")
    if check.veiled > MAX_FAULTY_SHARE * check.sampled:
        yield Message("Many pictures are too hazy or flat to correct. Fly again lower, in the normal colour profile.")
    if check.smeared > MAX_FAULTY_SHARE * check.sampled and not check.orthomosaics:
        yield Message("Many pictures are blurred in part. Clean the lens of water and smudges, and fly again.")


def _flying_advice(check: FlightCheck, frames: Sequence[Frame], manifest: Manifest) -> Iterator[Message]:
    coarse = [frame for frame in frames if _m_per_px(frame) > manifest.max_m_per_px]
    if len(coarse) > MAX_FAULTY_SHARE * len(frames):
        ceiling_m = USUAL_CANOPY_M + 0.9 * manifest.max_m_per_px * coarse[0].camera.focal_px
        yield Message("The pictures are too coarse to judge. Fly again below {height} m.", height=int(ceiling_m))
    if median(map(clearance_m, frames)) < MIN_CLEARANCE_M:
        yield Message("The flight is low above take-off. Unless the farm lies well below that, fly again higher.")
    if check.forward_overlap is None:
        yield Message("One picture of a place is too few. Fly strips over it, with pictures that overlap.")
    elif check.forward_overlap < MIN_FORWARD_OVERLAP:
        yield Message("Each picture overlaps the next too little. Fly again, slower or with photos more often.")
    if check.side_overlap is not None and check.side_overlap < MIN_SIDE_OVERLAP:
        yield Message("The strips overlap too little. Fly a strip between each pair.")


def _plot_advice(check: FlightCheck, lonlat: Array, plots: Sequence[Plot]) -> Iterator[Message]:
    try:
        check_plots(plots, lonlat)
    except UserError as error:
        yield error.message
    else:
        if not check.plots and any(plot.shape.area for plot in plots):
            yield Message("The flight passes over none of the plots. Check the plot file, or fly the plot.")
    for hole in check.holes[:HOLES_NAMED]:
        place = f"{hole.lat:.5f}, {hole.lon:.5f}" + (f" ({hole.plot})" if hole.plot else "")
        yield Message("Fly again over {place}: {area} m² are in no picture.", place=place, area=round(hole.area_m2))
    if len(check.holes) > HOLES_NAMED:
        yield Message("Smaller holes in the coverage: {count}.", count=len(check.holes) - HOLES_NAMED)
