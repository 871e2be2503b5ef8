"""All that a watch makes of the frames that it keeps: both maps, the alerts and the results folder."""

from collections.abc import Sequence

from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message
from cocoascout.field.plots import Plot
from cocoascout.field.rules import Rules
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.watch_files import AlertFolder
from cocoascout.stream.alerts import Alerts
from cocoascout.stream.frame_scorer import FrameScorer
from cocoascout.stream.live_judge import LiveJudge
from cocoascout.stream.live_mapper import LiveMapper
from cocoascout.stream.live_results import LiveResults
from cocoascout.stream.loose_alerts import LooseAlerts
from cocoascout.stream.picture_map import PictureMap
from cocoascout.stream.telemetry_link import TelemetryLink


class LiveWork:
    """Use it from the store's thread."""

    def __init__(
        self,
        folder: ResultsFolder,
        judge: LiveJudge,
        *,
        scorer: FrameScorer,
        telemetry: TelemetryLink,
        opening: Evidence,
        plots: Sequence[Plot] | None,
        rules: Rules | None,
    ) -> None:
        self._scorer, self._pictures_drawn = scorer, 0
        self.mapper, self.picture_map = LiveMapper(judge, telemetry), PictureMap(judge, scorer.track)
        self.mapper.restore(opening.sites)
        scorer.kept += self.mapper.keyframes
        self.alerts = Alerts(LooseAlerts(AlertFolder(folder.path), judge.store, judge.judge.threshold))
        self.results = LiveResults(
            folder, judge.store, mapper=self.mapper, alerts=self.alerts, opening=opening, plots=plots, rules=rules
        )

    def update(self, notes: Sequence[Message], *, last: bool = False) -> None:
        scorer = self._scorer
        redraw = bool(scorer.unmapped) or not self.mapper.is_settled
        while scorer.unmapped:
            self.mapper.add(*scorer.unmapped.popleft())
        while scorer.loose:
            self.picture_map.add(*scorer.loose.popleft())
        if (pictures := len(self.picture_map.pictures)) > self._pictures_drawn:
            self._pictures_drawn, redraw = pictures, True
            self.alerts.loose.follow(self.picture_map.pieces())
        self.results.update(notes, redraw=redraw, last=last)
        scorer.scale_estimate = self.mapper.scale_estimate
