"""Surveying into a folder that holds a survey already. A good map is never replaced by another flight or a poor one."""

from pathlib import Path

import shapely

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.field.shapes import METRE_DEG
from cocoascout.missions.card import Card
from cocoascout.results.district.surveys import members_in
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.merging import check_same_ground
from cocoascout.results.store import Store
from cocoascout.results.stored_work import LIVE_RUN

SEEN_AROUND_M = 100.0
"""As far as pictures reach beyond the track."""
LEAST_SHARE = 2 / 3
"""Of the earlier pictures, and of the ground judged. It allows for weeding out bad photos, or for another model."""


def earlier_survey(previous: Path, out: Path) -> ResultsFolder:
    """The one to carry on from. One that cannot be read is refused before the slow work."""
    if previous.resolve() == out.resolve():
        raise UserError("The earlier survey's folder cannot take the new flight too. Choose a new folder for --out.")
    folder = ResultsFolder(previous)
    if not folder.has_results and members_in(previous):
        raise UserError("{folder} holds many surveys. Name the one of this farm, or use campaign.", folder=previous)
    folder.findings  # noqa: B018
    return folder


def check_near_earlier(card: Card, earlier: ResultsFolder) -> None:
    if len(card.lonlat):
        check_same_ground(
            shapely.multipoints(card.lonlat).convex_hull.buffer(SEEN_AROUND_M * METRE_DEG), card.name, earlier
        )


def earlier_id(card: Card, flight: Path, store: Store, *, closeups: bool) -> str | None:
    """That of the survey in the store, if any. Refuses what can be seen to be wrong before the slow work."""
    if (source := store.source()) is None:
        return None
    earlier = store.evidence()
    # A watch with no position takes any card here. Its pictures are compared with the card's once those are read.
    is_within = flight.resolve().is_relative_to(store.folder.resolve())
    is_own_recording = source.run == LIVE_RUN and (is_within or not earlier.sites)
    held = {place.key for place in source.orthomosaics.values()} or earlier.view_keys
    given = {frame.key for frame in card.frames} | {mosaic.place.key for mosaic in card.orthomosaics}
    kept = held & given
    if not kept and not is_own_recording:
        raise UserError(
            "{folder} holds the survey of another flight ({name}). Choose a new folder for this one.",
            folder=store.folder,
            name=earlier.name,
        )
    if len(kept) < LEAST_SHARE * len(held) and not is_own_recording:
        raise UserError(
            "The map in {folder} was made from {held} pictures, and only {kept} of them are here. It is kept. Give the "
            "whole flight, or choose a new folder.",
            folder=store.folder,
            held=len(held),
            kept=len(kept),
        )
    if closeups and not earlier.closeups and earlier.judged_ha:
        raise UserError(
            "{folder} holds a survey from the air, which a close-up model cannot judge. Its map is kept. Choose a "
            "canopy model.",
            folder=store.folder,
        )
    return earlier.survey_id


def check_not_poorer(evidence: Evidence, folder: ResultsFolder, store: Store) -> None:
    # Its totals are all that is left of a survey that was too damaged to read.
    earlier = store.evidence() if store.source() else folder.totals
    earlier_ha = earlier.judged_ha if earlier else 0
    if evidence.judged_ha < LEAST_SHARE * earlier_ha:
        raise UserError(
            "This survey judges {new:.2f} ha, and the map in {folder} has {old:.2f} ha. That map is kept. Check the "
            "model and the options, or choose a new folder.",
            new=evidence.judged_ha,
            old=earlier_ha,
            folder=folder.path,
        )
