"""Why trees that a scout has rejected look sick."""

import re
from functools import cache

from cocoascout.core.i18n import Message, in_each_language
from cocoascout.core.tables import fold

HEALTHY = "healthy"
CAUSES = {
    "mirids": Message("Mirids"),
    "drought": Message("Drought"),
    "shade_tree": Message("A shade tree"),
    "not_cocoa": Message("Not cocoa"),
    "other": Message("Another cause"),
    HEALTHY: Message("None: the trees are healthy"),
}
"""By the word that is stored for the form's answer. A typed sheet may give any words, which are kept as they are."""
IN_A_NOTE = re.compile("mirid|capsid|drought|secheresse|shade|ombrage|borer|foreur|blackpod|pourriture|loranthus")


def cause_of(typed: str) -> str:
    return _spellings().get(fold(typed), typed) if typed else ""


def cause_name(cause: str) -> Message | str:
    return CAUSES.get(cause_of(cause), cause)


def names_another_cause(note: str) -> bool:
    return bool(IN_A_NOTE.search(fold(note)))


@cache
def _spellings() -> dict[str, str]:
    return {fold(text): code for code, name in CAUSES.items() for text in (code, *in_each_language(name).values())}
