"""What the check of a card found, as figures and as sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cocoascout.core.i18n import Message
from cocoascout.missions.file_outcomes import FileKind, FileReport
from cocoascout.survey.coverage import Hole, PlotCover


@dataclass(frozen=True)
class FlightCheck:
    """Figures take each site as level, so on a slope they are rough. None is unknown."""

    name: str
    files: Sequence[FileReport]
    assumptions: Sequence[Message]
    max_m_per_px: float
    """The coarsest that the model judges."""
    simulated: bool = False
    views: int = 0
    """Photos, video frames or windows of an orthomosaic that a survey would use."""
    sites: int = 0
    m_per_px: float | None = None
    forward_overlap: float | None = None
    side_overlap: float | None = None
    sampled: int = 0
    """Pictures that were decoded to count the next six."""
    blurred: int = 0
    badly_exposed: int = 0
    veiled: int = 0
    """By more haze, or a flatter colour profile, than can be corrected."""
    smeared: int = 0
    """Blurred in part."""
    unreadable: int = 0
    at_horizon: int = 0
    conditions: Sequence[Message] = ()
    """Haze, shadows and the like, which a survey allows for."""
    plots: Sequence[PlotCover] = ()
    holes: Sequence[Hole] = ()
    """Largest first."""
    advice: Sequence[Message] = ()
    """What to mend or fly again. With none, the team can leave."""

    @property
    def orthomosaics(self) -> int:
        return sum(report.kind == FileKind.ORTHOMOSAIC and not report.reason for report in self.files)

    @property
    def findings(self) -> list[Message]:
        """The figures as sentences."""
        return list(_findings(self))


def _findings(check: FlightCheck) -> Iterator[Message]:
    used = [report.kind for report in check.files if not report.reason]
    left_out = len(check.files) - len(used)
    if check.orthomosaics:
        yield Message("GeoTIFFs: {count}. Files left out: {skipped}.", count=check.orthomosaics, skipped=left_out)
    else:
        yield Message(
            "Photos: {photos}. Videos: {videos}. Flight logs: {logs}. Files left out: {skipped}.",
            photos=used.count(FileKind.PHOTO),
            videos=used.count(FileKind.VIDEO),
            logs=used.count(FileKind.LOG),
            skipped=left_out,
        )
    if check.simulated:
        yield Message("This flight is simulated.")
    if check.sites > 1:
        yield Message("Separate sites: {count}.", count=check.sites)
    if check.m_per_px is not None:
        yield Message(
            "Ground resolution: about {found} cm per pixel (the model judges up to {limit}).",
            found=round(100 * check.m_per_px, 1),
            limit=round(100 * check.max_m_per_px),
        )
    if check.forward_overlap is not None:
        yield Message("Overlap along the strips: {percent}%.", percent=round(100 * check.forward_overlap))
    if check.side_overlap is not None:
        yield Message("Overlap between strips: {percent}%.", percent=round(100 * check.side_overlap))
    if check.sampled:
        yield Message(
            "Pictures checked: {sampled} of {views}. Blurred: {blurred}. Too dark or bright: {exposed}.",
            sampled=check.sampled,
            views=max(check.views, check.sampled),
            blurred=check.blurred,
            exposed=check.badly_exposed,
        )
    yield from check.conditions
    if check.sites and not (check.plots or check.orthomosaics):
        yield Message("With no plot boundary, only holes within the flight are looked for.")
    for cover in check.plots:
        yield Message(
            "{plot} ({hectares} ha): {percent}% photographed.",
            plot=cover.plot,
            hectares=round(cover.hectares, 2),
            percent=math.floor(100 * cover.covered_share + 1e-6),
        )
