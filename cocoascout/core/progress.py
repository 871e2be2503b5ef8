"""How long work reports on itself."""

from collections.abc import Callable

from cocoascout.core.i18n import Message

Progress = Callable[[Message, int, int], None]
"""Takes a step's name, the items done and their total (0 if unknown). Raising from it cancels the work."""


def silent(step: Message, done: int, total: int) -> None:
    """Report to nobody."""
