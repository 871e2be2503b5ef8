"""The main job: a flight becomes a results folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.frames import Frame, Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.field.findings import Findings
from cocoascout.field.plots import check_plots
from cocoascout.field.record import locked
from cocoascout.missions.card import Card, read_card
from cocoascout.missions.options import CardOptions
from cocoascout.models.base import CloseupModel, OverheadModel
from cocoascout.models.loading import load_model
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import read_rules
from cocoascout.results.publish import SUMMARY_FILE, publish
from cocoascout.results.records import LIVE_RUN, Layout, Source
from cocoascout.results.store import Store, read_picture, writing
from cocoascout.survey import closeups, quality
from cocoascout.survey.choose import m_per_px, site_grid
from cocoascout.survey.gather import decode, gather
from cocoascout.survey.overhead import align_site, digest, judge_site
from cocoascout.survey.sample import Sample, positions_m, sample, split_sites, tagged_m_per_px
from cocoascout.survey.score import Judge
from cocoascout.survey.stopwatch import Stopwatch


@dataclass
class _Result:
    sites: list[Site] = field(default_factory=list)
    assumptions: list[Message] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def run_survey(
    flight: Path | str,
    out: Path | str,
    *,
    plots: Path | str | None = None,
    model: Path | str = "canopy",
    rules: Path | str | None = None,
    options: CardOptions | None = None,
    progress: Progress = silent,
) -> Findings:
    """Survey a flight (a folder, a zip or one file) into `out`. Run again, it resumes and keeps verdicts."""
    flight, out, watch = Path(flight), Path(out), Stopwatch()
    if out.resolve() == flight.resolve():
        raise UserError("Results cannot be written among the flight's own files. Choose another folder for them.")
    plot_list, rule_set = read_plots(Path(plots)) if plots else None, read_rules(Path(rules)) if rules else None
    with read_card(flight, options or CardOptions(), progress) as card:
        lonlat = np.array([(frame.fix.lon, frame.fix.lat) for frame in card.require_frames()])
        if plot_list:
            check_plots(plot_list, lonlat)
        for site, frames in split_sites(card.frames):
            site_grid(positions_m(site, frames), margin_m=0)  # refuses too large a flight before the slow work
        watch.lap("read")
        loaded = load_model(model, progress)
        watch.lap("model")
        with writing(out) as store:
            evidence, source = _survey(card, flight, loaded, store, watch, progress)
            progress(Message("Writing the map"), 0, 1)
            with locked(out):
                (out / SUMMARY_FILE).unlink(missing_ok=True)  # until published, the folder must not pass for whole
                store.finish(evidence, source)
                findings = publish(out, evidence, plot_list, rule_set)
    progress(Message("Writing the map"), 1, 1)
    return findings


def _survey(
    card: Card, flight: Path, model: OverheadModel | CloseupModel, store: Store, watch: Stopwatch, progress: Progress
) -> tuple[Evidence, Source]:
    earlier_id = _same_flight(card, flight, store)
    if isinstance(model, OverheadModel):
        judge = Judge.of(model)
        sampled = sample(card.frames)
        chosen, unreadable = gather(
            card, sampled.spots, lambda frame: _long_side_px(frame, tagged_m_per_px(frame), judge), store, progress
        )
    else:
        sampled = Sample([[frame] for frame in card.frames], [])
        chosen, unreadable = gather(card, sampled.spots, lambda frame: closeups.LONG_SIDE_PX, store, progress)
    watch.lap("decode")
    frames = list(chosen.values())
    run = digest(frames, model.fingerprint)
    if isinstance(model, OverheadModel):
        result = _overhead(card, frames, judge, store, run, watch, progress)
    else:
        result = _closeups(frames, model, store, run, progress)
        watch.lap("score")
    skipped = [*card.skipped, *sampled.skipped, *unreadable, *result.skipped]
    if not result.sites:
        last = skipped[-1]
        raise UserError(
            "No picture in {name} could be used. For example, {file}: {reason}",
            name=card.name,
            file=last.file,
            reason=last.reason,
        )
    listed = {skip.file for skip in skipped}
    repeats = {
        other.file: frame
        for index, frame in chosen.items()
        for other in sampled.spots[index]
        if other.time_s is None and other is not frame and other.file not in listed
    }
    skipped += [Skipped(file, Message("It shows the same spot as {file}.", file=f.file)) for file, f in repeats.items()]
    evidence = Evidence(
        survey_id=earlier_id or hashlib.sha256(" ".join(sorted(f.key for f in frames)).encode()).hexdigest()[:16],
        name=card.name,
        flown_s=min((frame.taken_s for frame in frames if frame.taken_s), default=None),
        model=model.manifest.name,
        threshold=model.manifest.threshold,
        closeups=not isinstance(model, OverheadModel),
        simulated=card.simulated,
        sites=result.sites,
        assumptions=list(dict.fromkeys([*card.assumptions, *result.assumptions])),
        skipped=skipped,
        seconds=watch.seconds,
        picture=partial(read_picture, store.folder),
    )
    return evidence, Source(str(flight.resolve()), run, {file: frame.key for file, frame in repeats.items()})


def _same_flight(card: Card, flight: Path, store: Store) -> str | None:
    """The id of the survey already in the folder, if any. Another flight would overwrite it, and is refused."""
    if (source := store.source()) is None:
        return None
    earlier = store.evidence()
    keys = {view.key for site in earlier.sites for view in site.views}
    is_own_recording = source.run == LIVE_RUN and flight.resolve().is_relative_to(store.folder.resolve())
    if keys.isdisjoint(frame.key for frame in card.frames) and not is_own_recording:
        raise UserError(
            "{folder} holds the survey of another flight ({name}). Choose a new folder for this one.",
            folder=store.folder,
            name=earlier.name,
        )
    return earlier.survey_id


def _long_side_px(frame: Frame, resolution_m: float, judge: Judge) -> int:
    return max(quality.LONG_SIDE_PX, round(frame.camera.size_px.max() * resolution_m / judge.scale.m_per_px))


def _overhead(
    card: Card, frames: Sequence[Frame], judge: Judge, store: Store, run: str, watch: Stopwatch, progress: Progress
) -> _Result:
    aligned = [align_site(site, site_frames, store, progress) for site, site_frames in split_sites(frames)]
    watch.lap("align")
    result = _Result(skipped=[skip for layout in aligned for skip in layout.skipped])
    layouts: list[Layout] = [layout for layout in aligned if layout.views]
    result.assumptions = [message for layout in layouts for message in layout.assumptions]
    result.skipped += [
        Skipped(view.file, Message("It was not scored: {reason}.", reason=view.fault.reason))
        for layout in layouts
        for view in layout.views
        if view.fault and view.time_s is None
    ]
    resolution_m = {view.key: m_per_px(view, layout.surface) for layout in layouts for view in layout.views}
    if resolution_m:
        result.assumptions.append(
            Message(
                "The pictures show about {found} cm per pixel. The model judges up to {limit} cm per pixel.",
                found=round(100 * float(np.median(list(resolution_m.values()))), 1),
                limit=round(100 * judge.scale.max_m_per_px, 1),
            )
        )
    if (source := store.source()) and source.run == run:
        result.sites = list(store.evidence().sites)
        return result
    # Where the height tags misled, the working pictures are coarser than the model needs.
    in_scale = [frame for frame in frames if resolution_m.get(frame.key, np.inf) <= 1.2 * judge.scale.max_m_per_px]
    decode(card, in_scale, lambda frame: _long_side_px(frame, resolution_m[frame.key], judge), store, progress)
    watch.lap("decode")
    result.sites = [judge_site(layout, judge, store, run, watch, progress) for layout in layouts]
    return result


def _closeups(frames: Sequence[Frame], model: CloseupModel, store: Store, run: str, progress: Progress) -> _Result:
    result = _Result(assumptions=[Message("Each close-up stands for the one tree at its recorded position.")])
    for site_frame, site_frames in split_sites(frames):
        site, skipped = closeups.judge_closeups(site_frame, site_frames, model, store, run, progress)
        result.sites.append(site)
        result.skipped += skipped
    return result
