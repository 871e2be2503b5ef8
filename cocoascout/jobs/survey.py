"""The main job: a flight or an orthomosaic becomes a results folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence, Site
from cocoascout.core.frames import Skipped
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress, silent
from cocoascout.core.stopwatch import Stopwatch
from cocoascout.field.findings import Findings
from cocoascout.field.plots import Plot, check_plots
from cocoascout.jobs.live_alerts import check_shows_the_watch, join_alerts
from cocoascout.jobs.resurvey import check_near_earlier, check_not_poorer, earlier_id, earlier_survey
from cocoascout.mapping.district.flights import ground_of, plots_within
from cocoascout.missions.card import Card, read_card
from cocoascout.missions.options import CardOptions
from cocoascout.models.base import CloseupModel, OverheadModel
from cocoascout.models.loading import load_model
from cocoascout.readers.plot_columns import PlotColumns
from cocoascout.readers.plot_files import read_plots
from cocoascout.readers.rules_file import read_rules
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.outputs import MAP_FILE, import_libraries_meanwhile
from cocoascout.results.store import read_picture
from cocoascout.results.stored_work import Source
from cocoascout.survey import closeups, orthomosaic
from cocoascout.survey.choose import m_per_px, site_grid
from cocoascout.survey.depth.measure import height_notes
from cocoascout.survey.gather import Gathered, enlarge, gather, long_side_px
from cocoascout.survey.overhead import (
    align_site,
    judge_flight,
    judge_windows,
    light_notes,
    resolution_note,
    unscored_photos,
)
from cocoascout.survey.sample import Sample, positions_m, sample, split_sites, tagged_m_per_px
from cocoascout.survey.score import Judge
from cocoascout.survey.windows import in_scale, tilings
from cocoascout.survey.work import Work, digest

NOTHING_GATHERED = Gathered([], [], {})


@dataclass(frozen=True)
class _Outcome:
    run: str
    sites: Sequence[Site]
    assumptions: Sequence[Message]
    skipped: Sequence[Skipped]
    gathered: Gathered = NOTHING_GATHERED


def run_survey(
    flight: Path | str,
    out: Path | str,
    *,
    plots: Path | str | None = None,
    model: Path | str = "canopy",
    rules: Path | str | None = None,
    options: CardOptions | None = None,
    progress: Progress = silent,
    name: str | None = None,
    previous: Path | str | None = None,
    plot_columns: PlotColumns | None = None,
    district_plots: Sequence[Plot] | None = None,
) -> Findings:
    """Survey a flight or an orthomosaic (a folder, a zip or one file). Run again, it resumes and keeps verdicts.

    `name` titles the map and the papers. `previous` is an earlier survey of the same ground, to carry on from. Of
    `district_plots`, it keeps those that it photographed.
    """
    flight, out, watch = Path(flight), Path(out), Stopwatch()
    if out.resolve() == flight.resolve():
        raise UserError("Results cannot be written among the flight's own files. Choose another folder for them.")
    plot_list: Sequence[Plot] | None = read_plots(Path(plots), plot_columns) if plots else None
    rule_set = read_rules(Path(rules)) if rules else None
    earlier = earlier_survey(Path(previous), out) if previous else None
    with read_card(flight, options or CardOptions(), progress) as card:
        for site, frames in split_sites(card.require_frames()):
            site_grid(positions_m(site, frames), margin_m=0)  # refuses too large a flight before the slow work
        check_plots(plot_list or [], card.lonlat)
        if earlier:
            check_near_earlier(card, earlier)
        watch.lap("read")
        loaded = load_model(model, progress)
        watch.lap("model")
        import_libraries_meanwhile()
        folder = ResultsFolder(out, name)
        with folder.surveying() as store:
            store.drop_work_of_other_code()
            evidence, source = _survey(card, flight, loaded, Work(store, watch, progress))
            check_not_poorer(evidence, folder, store)
            check_shows_the_watch(evidence, store)
            if district_plots is not None:
                plot_list = plots_within(district_plots, ground_of(evidence)[0])
            progress(Message("Writing the map"), 0, 1)
            findings = folder.save_survey(store, evidence, source, plots=plot_list, rules=rule_set, previous=earlier)
            if joined := join_alerts(folder, store):
                findings = replace(folder.findings, notices=[*findings.notices, *joined])
    folder.file(MAP_FILE)
    progress(Message("Writing the map"), 1, 1)
    return findings


def _flight(card: Card, model: OverheadModel, work: Work) -> _Outcome:
    """The pipeline: sample, gather, align, measure heights, choose, score and vote."""
    judge = Judge.of(model)
    gathered = gather(card, sample(card.frames), lambda f: long_side_px(f, tagged_m_per_px(f), judge.scale), work)
    layouts = [align_site(site, frames, work) for site, frames in split_sites(gathered.frames)]
    placed = [layout for layout in layouts if layout.views]
    resolutions_m = {view.key: m_per_px(view, layout.surface) for layout in placed for view in layout.views}
    run = digest(gathered.frames, model.fingerprint)
    if not (sites := work.store.sites_of(run)):
        enlarge(card, gathered.frames, resolutions_m, judge.scale, work)
        sites = [judge_flight(layout, judge, run, work) for layout in placed]
    notes = [note for layout in placed for note in layout.assumptions] + height_notes(sites)
    notes += light_notes(sites, work.store)
    skipped = [skip for layout in layouts for skip in (*layout.skipped, *unscored_photos(layout))]
    return _Outcome(run, sites, notes + resolution_note(list(resolutions_m.values()), judge.scale), skipped, gathered)


def _orthomosaic(card: Card, model: OverheadModel, work: Work) -> _Outcome:
    """Cutting it into windows takes the place of the stages before scoring."""
    judge = Judge.of(model)
    mosaics, skipped = in_scale(card.orthomosaics, judge.scale)
    site_tilings = tilings(mosaics, judge.scale)
    content = orthomosaic.content_of(mosaics, card.surface_models)
    run = digest(content, model.fingerprint)
    if not (sites := work.store.sites_of(run)):
        for tiling in site_tilings:
            layout, choice = orthomosaic.cut_site(tiling, content, judge.scale, work)
            if layout.views:
                heights = orthomosaic.surface_heights(tiling, card.surface_models)
                sites.append(judge_windows(layout, replace(choice, heights=heights), judge, run, work))
    if not sites:
        skipped += [Skipped(mosaic.entry.name, Message("It holds only empty pixels.")) for mosaic in mosaics]
    notes = orthomosaic.assumptions(mosaics, card.surface_models)
    notes += resolution_note([mosaic.place.m_per_px for mosaic in mosaics], judge.scale)
    return _Outcome(run, sites, notes + height_notes(sites) + light_notes(sites, work.store), skipped)


def _closeups(card: Card, model: CloseupModel, work: Work) -> _Outcome:
    if card.orthomosaics:
        raise UserError("{model} judges close-ups. An orthomosaic needs a canopy model.", model=model.manifest.name)
    each_alone = Sample([[frame] for frame in card.frames], [])
    gathered = gather(card, each_alone, lambda _: closeups.LONG_SIDE_PX, work, as_taken=True)
    run = digest(gathered.frames, model.fingerprint)
    judged = [closeups.judge_closeups(*site, model, run, work) for site in split_sites(gathered.frames)]
    note = Message("Each close-up stands for the one tree at its recorded position.")
    skipped = [skip for _, skips in judged for skip in skips]
    return _Outcome(run, [site for site, _ in judged], [note], skipped, gathered)


def _survey(card: Card, flight: Path, model: OverheadModel | CloseupModel, work: Work) -> tuple[Evidence, Source]:
    survey_id = earlier_id(card, flight, work.store, closeups=not isinstance(model, OverheadModel))
    if isinstance(model, OverheadModel):
        outcome = _orthomosaic(card, model, work) if card.orthomosaics else _flight(card, model, work)
    else:
        outcome = _closeups(card, model, work)
    frames, places = outcome.gathered.frames, {mosaic.entry.name: mosaic.place for mosaic in card.orthomosaics}
    skipped = [*card.skipped, *outcome.gathered.skipped, *outcome.skipped]
    if not outcome.sites:
        raise UserError(
            "No picture in {name} could be used. For example, {file}: {reason}",
            name=card.name,
            file=skipped[-1].file,
            reason=skipped[-1].reason,
        )
    stand_ins = outcome.gathered.stand_ins
    for file, frame in stand_ins.items():
        skipped.append(Skipped(file, Message("It shows the same spot as {file}.", file=frame.file)))
    keys = sorted([frame.key for frame in frames] + [place.key for place in places.values()])
    times_s = [frame.taken_s for frame in frames] + [mosaic.made_s for mosaic in card.orthomosaics]
    evidence = Evidence(
        survey_id=survey_id or hashlib.sha256(" ".join(keys).encode()).hexdigest()[:16],
        name=card.name,
        flown_s=min(filter(None, times_s), default=None),
        model=model.manifest.name,
        threshold=model.manifest.threshold,
        closeups=not isinstance(model, OverheadModel),
        simulated=card.simulated,
        sites=outcome.sites,
        assumptions=list(dict.fromkeys([*card.assumptions, *outcome.assumptions])),
        skipped=skipped,
        seconds=work.watch.seconds,
        picture=partial(read_picture, work.store.folder),
    )
    stand_in_keys = {file: frame.key for file, frame in stand_ins.items()}
    return evidence, Source(str(flight.resolve()), outcome.run, stand_in_keys, places)
