"""Says what a flight's pictures were taken in, and what was done about it."""

from collections.abc import Sequence

from cocoascout.core.i18n import Message
from cocoascout.seeing.check import Condition, Quality
from cocoascout.seeing.regions import with_lens

NAMED_SHARE = 0.15
"""Of the pictures. Fewer may show a lawn or a red roof, and not the weather."""
SMEARED_SHARE = 0.02
"""Of a picture: about the least that a drop of water covers."""


def count_smeared(qualities: Sequence[Quality]) -> int:
    """The pictures that are blurred in part."""
    pictures = with_lens([quality.regions for quality in qualities])
    return sum(bool(regions.smeared.mean() > SMEARED_SHARE) for regions in pictures if regions)


def condition_notes(qualities: Sequence[Quality]) -> list[Message]:
    notes = {
        Condition.VEIL: Message("The pictures show haze or a flat colour profile, such as D-Log. It is corrected."),
        Condition.WARM_LIGHT: Message("The colours are warm throughout, as in evening light. That is allowed for."),
        Condition.VIVID: Message("The pictures show a vivid colour profile. It is corrected."),
        Condition.CLOUD: Message("The pictures show broad shadows, as of clouds. Sunlit views are preferred."),
    }
    counts = {note: sum(condition in each.conditions for each in qualities) for condition, note in notes.items()}
    smears = Message("A part of the pictures is blurred, as by water on the lens. That part is not judged.")
    counts[smears] = count_smeared(qualities)
    return [note for note, count in counts.items() if count > NAMED_SHARE * len(qualities)]
