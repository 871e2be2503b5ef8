"""Adds the photos that a sheet's rows name to their places."""

from collections.abc import Sequence

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.log.draft import Draft
from cocoascout.field.log.receipt import Receipt
from cocoascout.field.log.verdicts import Verdict
from cocoascout.field.register import listed
from cocoascout.readers.form_exports import ExportedPhotos
from cocoascout.readers.scout_photos import photo_key, read_scout_photo


def attach_photos(
    draft: Draft, verdicts: Sequence[Verdict], files: ExportedPhotos, receipt: Receipt
) -> dict[str, bytes]:
    """Returns the new JPEGs by key. A photo that is missing or damaged is named, and stops no verdict."""
    jpegs, missing = {}, []
    for verdict in verdicts:
        if verdict.row is None or verdict.row not in receipt.places:
            continue
        for name in verdict.photos:
            place, data = draft.find(receipt.places[verdict.row]), files.read(name, verdict.submission)
            if data is None:
                missing.append(name)
            elif photo_key(data) not in {event.photo for event in place.events}:  # one that was withdrawn stays so
                try:
                    photo = read_scout_photo(data)
                except UserError as error:
                    receipt.warn(verdict.row, Message("{where}: {what}", where=name, what=error.message))
                    continue
                jpegs[photo.key] = photo.jpeg
                draft.add_photo(place.id, photo.key, None)
                receipt.photos += 1
    if missing:
        advice = Message(
            "Photos not found: {names}. Put the export's photos, or their zip, with the sheet and import it again.",
            names=listed(missing),
        )
        receipt.warn(None, advice)
    return jpegs
