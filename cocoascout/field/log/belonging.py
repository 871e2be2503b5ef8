"""Whether a log belongs with a survey. One farm's outbreaks must never enter another's orders."""

import shapely

from cocoascout.core.evidence import Evidence
from cocoascout.field.ids import prefix_of
from cocoascout.field.log.record import FAR_M, FieldRecord
from cocoascout.field.sites import extent


def is_of_another_farm(record: FieldRecord, evidence: Evidence) -> bool:
    """The databases can be deleted or copied apart. Another survey's verdicts serve if they are on the same ground."""
    prefix = prefix_of(evidence.survey_id)
    known = (prefix, *record.earlier_margins_m)
    others = [place for name, place in record.places.items() if place.is_touched and not name.startswith(known)]
    if not others or not evidence.sites:
        return False
    outlines = [place.last_outline for place in others]
    return not any(shapely.intersects(extent(site, FAR_M), outlines).any() for site in evidence.sites)


def has_only_other_ids(record: FieldRecord, own: FieldRecord, survey_id: str) -> bool:
    """Whether it names places, and none with the letters that this survey has used."""
    prefix = prefix_of(survey_id)
    own_prefixes = {prefix, *(name[: len(prefix)] for name in own.taken_ids if name)}
    prefixes = {name[: len(prefix)] for name in record.taken_ids if name}
    return bool(prefixes) and prefixes.isdisjoint(own_prefixes)


def share_a_picture(first: Evidence, second: Evidence) -> bool:
    return not first.view_keys.isdisjoint(second.view_keys)
