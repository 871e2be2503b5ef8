"""Decides which of a card's GeoTIFFs make up its orthomosaic, and whether that or its photos are surveyed."""

from collections.abc import Sequence
from dataclasses import replace

from cocoascout.core.i18n import Message
from cocoascout.missions.card_files import Entry
from cocoascout.missions.file_outcomes import FileKind, FileOutcomes
from cocoascout.missions.older_flights import FEWEST_FRAMES_OF_A_FLIGHT
from cocoascout.missions.orthomosaics.geotiffs import Orthomosaic, is_of_other_bands
from cocoascout.seeing.true_colour import PAINTED_NAME


def add_orthomosaics(found: Sequence[Orthomosaic], ledger: FileOutcomes) -> list[Orthomosaic]:
    """Those to survey, finest first. If there are any, the ledger is left with no frames."""
    if found or ledger.frames:
        for file, report in ledger.reports.items():
            if report.kind == FileKind.ORTHOMOSAIC and is_of_other_bands(report.reason):
                ledger.reports[file] = replace(report, is_spare=True)
    if not found:
        return []
    if len(ledger.frames) >= FEWEST_FRAMES_OF_A_FLIGHT:  # the orthomosaic may be of an older one
        reason = Message("The flight's own pictures are used instead. To survey this orthomosaic, choose it alone.")
        _pass_over(FileKind.ORTHOMOSAIC, reason, ledger)
        return []
    ledger.frames.clear()
    for kind in (FileKind.PHOTO, FileKind.VIDEO):
        _pass_over(kind, Message("The orthomosaic is used instead."), ledger)
    used = [mosaic for mosaic in found if not PAINTED_NAME.search(mosaic.entry.stem)] or list(found)
    for mosaic in found:
        if mosaic not in used:
            ledger.note(mosaic.entry, reason=Message("Its name says that it shows heights or an index."), is_spare=True)
    # A dark tile alone would seem to have fewer bits than its neighbours.
    deepest = max(mosaic.white for mosaic in used)
    used = [replace(mosaic, white=deepest) if mosaic.white > 255 else mosaic for mosaic in used]
    return sorted(used, key=lambda mosaic: (round(mosaic.place.m_per_px, 3), mosaic.entry.name))


def add_surface_models(found: list[Entry], ledger: FileOutcomes, *, has_orthomosaic: bool) -> list[Entry]:
    if not has_orthomosaic:
        reason = Message("It holds heights, which are used only beside the true-colour orthophoto.")
        _pass_over(FileKind.SURFACE_MODEL, reason, ledger)
        return []
    return found


def _pass_over(kind: FileKind, reason: Message, ledger: FileOutcomes) -> None:
    for file, report in ledger.reports.items():
        if report.kind == kind and not report.is_spare:
            ledger.reports[file] = replace(report, reason=reason, is_spare=True)
