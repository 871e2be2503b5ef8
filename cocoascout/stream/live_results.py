"""Keeps a watch's live map and its results folder up to date."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.core.stopwatch import Stopwatch
from cocoascout.field.findings import Findings
from cocoascout.field.plots import Plot, check_plots
from cocoascout.field.rules import Rules
from cocoascout.models.base import OverheadModel
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import Store, read_picture
from cocoascout.results.stored_work import LIVE_RUN, Source
from cocoascout.stream import recording
from cocoascout.stream.alerts import Alerts
from cocoascout.stream.clock import now_s
from cocoascout.stream.live_judge import MappedSite
from cocoascout.stream.live_mapper import LiveMapper
from cocoascout.survey.depth.measure import height_notes

RESUME_WITHIN_H = 6
"""Ground already mapped is not mapped again, so an older watch would pass its pictures off as today's."""
CHECKPOINT_S = 5.0
CHECKPOINT_SHARE = 0.12
"""Of the time, at most. The imagery and the files take longer to write as the flight grows."""


@dataclass(frozen=True, eq=False)
class LiveMap:
    number: int
    evidence: Evidence
    """Its sites have imagery only when the folder has just been written."""
    findings: Findings


def opening_evidence(store: Store, model: OverheadModel, name: str, *, simulated: bool) -> Evidence:
    """What a watch that was cut short left in the folder, or else a blank. Anything else there is not overwritten."""
    source, manifest = store.source(), model.manifest
    if source is None:
        blank = Evidence.blank(
            survey_id=secrets.token_hex(8),
            name=name,
            flown_s=now_s(),
            simulated=simulated,
            picture=partial(read_picture, store.folder),
        )
        return replace(blank, model=manifest.name, threshold=manifest.threshold)
    earlier = store.evidence()
    is_recent = abs(now_s() - (earlier.flown_s or 0)) < RESUME_WITHIN_H * 3600
    if source.run != LIVE_RUN or not is_recent or (earlier.model, earlier.simulated) != (manifest.name, simulated):
        raise UserError(
            "{folder} holds the survey of another flight ({name}). Choose a new folder for this one.",
            folder=store.folder,
            name=earlier.name,
        )
    return earlier


class LiveResults:
    """Use it from the store's thread."""

    def __init__(
        self,
        folder: ResultsFolder,
        store: Store,
        *,
        mapper: LiveMapper,
        alerts: Alerts,
        opening: Evidence,
        plots: Sequence[Plot] | None,
        rules: Rules | None,
    ) -> None:
        self._folder, self._store, self._mapper, self._alerts = folder, store, mapper, alerts
        self._source = Source(str((store.folder / recording.FOLDER).resolve()), LIVE_RUN, {})
        self._watch, self._due_s, self._is_saved = Stopwatch(), -math.inf, True
        self._mapped_sites: list[MappedSite] | None = None
        findings = folder.save_survey(store, opening, self._source, plots=plots, rules=rules, is_last=False)
        self.map = self.saved_map = LiveMap(0, opening, findings)
        self.notices = findings.notices
        """Of the last time that the folder was written."""
        alerts.follow(opening, self.map.findings)

    def update(self, notes: Sequence[Message], *, redraw: bool, last: bool = False) -> None:
        """Draw the map again if there is more to draw, and write the folder when it is due or holds a new suspect."""
        self._watch.lap("flight")
        if redraw or self._mapped_sites is None:
            self._mapped_sites, self._is_saved = None, False  # so that a failed drawing is tried again
            self._mapped_sites = self._mapper.draw()
            self._watch.lap("align")
        started_s = now_s()
        is_due = last or (started_s > self._due_s and not self._is_saved)
        if not (redraw or is_due):
            return
        sites, assumptions = [mapped.site for mapped in self._mapped_sites], [*notes, *self._notes(self._mapped_sites)]
        evidence = replace(self.map.evidence, sites=sites, assumptions=assumptions)
        findings = None if is_due else self._folder.preview(evidence)
        # A new suspect is written before it is announced, so that a crash cannot lose it and its id stays the same.
        if findings is None or self._alerts.has_news(findings):
            sites = [replace(mapped.site, mosaic=self._mapper.judge.imagery(mapped)) for mapped in self._mapped_sites]
            self._watch.lap("mosaic")
            evidence = replace(evidence, sites=sites, seconds=dict(self._watch.seconds))
            findings = self._folder.save_survey(self._store, evidence, self._source, is_last=last)
            self.notices = findings.notices
            self._due_s, self._is_saved = now_s() + max(CHECKPOINT_S, (now_s() - started_s) / CHECKPOINT_SHARE), True
        self._alerts.follow(evidence, findings)
        self.map = LiveMap(self.map.number + 1, evidence, findings)
        if any(site.mosaic for site in sites):
            self.saved_map = self.map
        self._watch.lap("map")

    def _notes(self, mapped_sites: Sequence[MappedSite]) -> list[Message]:
        notes = [self._mapper.delay_note(), *(note for mapped in mapped_sites for note in mapped.layout.assumptions)]
        notes += height_notes([mapped.site for mapped in mapped_sites])
        if count := self._alerts.loose.unplaced:
            notes.append(
                Message("Alerts that had no position: {count}. The alerts folder has their pictures.", count=count)
            )
        try:
            lonlat = np.array([(mapped.site.frame.lon, mapped.site.frame.lat) for mapped in mapped_sites])
            check_plots(self._folder.record.plots, lonlat)
        except UserError as error:  # the aircraft is in the air: it is too late to refuse
            notes.append(error.message)
        return list(dict.fromkeys(note for note in notes if note))
