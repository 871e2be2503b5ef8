"""When a flight's card is surveyed after its watch, the alerts that had no position get one, and become suspects."""

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.i18n import Message, _
from cocoascout.core.jpeg import from_jpeg
from cocoascout.core.matching import detect
from cocoascout.field.log.events import Action
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.shapes import METRE_DEG
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.store import Store
from cocoascout.results.watch_files import AlertFolder

MOST_COMPARED = 12
MARGIN_M = 1.0
"""Around an alert that becomes a suspect, since matching places it only about that well."""


def check_shows_the_watch(evidence: Evidence, store: Store) -> None:
    """A watch with no position has only its pictures to tell its own card from another farm's."""
    pictures = AlertFolder(store.folder).whole_pictures
    if not pictures or not store.source() or store.evidence().sites:
        return
    from cocoascout.stream.sightings import spread_out, sure_match

    watched = [detect(from_jpeg(path.read_bytes())) for path in pictures[:MOST_COMPARED]]
    views = spread_out(evidence.views)
    if not any(sure_match(store.features(view.key), features) for view in views for features in watched):
        raise UserError(
            "No picture of {name} shows the ground of the live flight in {folder}. Give that flight's own card, or "
            "make a new survey of this one.",
            name=evidence.name,
            folder=store.folder,
        )


def join_alerts(folder: ResultsFolder, store: Store) -> list[Message]:
    """One that the survey did not flag is added as a suspect: a scout settles it. Returns what to tell the user."""
    files = AlertFolder(folder.path)
    if all(saved.suspect in folder.findings.places for saved in files.alerts()):
        return []
    from cocoascout.stream.loose_alerts import read_alerts

    alerts = read_alerts(files)
    for alert in alerts:
        if alert.saved.suspect in folder.findings.places:
            continue
        if ground := alert.ground_on(folder.evidence.sites, store.features):
            alert.join(ground, folder.findings.suspects)
            if alert.saved.suspect is None:
                note = _("Alert {number} of the live flight", number=alert.saved.number)
                folder.record_verdicts(
                    [Verdict("", Action.ADDED, outline=ground.buffer(MARGIN_M * METRE_DEG, quad_segs=2), note=note)]
                )
                alert.join(ground, folder.findings.suspects)
    files.save([alert.saved for alert in alerts])
    joined = sum(alert.saved.suspect is not None for alert in alerts)
    said = Message(
        "Live alerts that now have a suspect: {joined} of {count}. See {page}",
        joined=joined,
        count=len(alerts),
        page=files.page,
    )
    return [said]
