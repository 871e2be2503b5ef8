"""What the user is told of a sheet or a form that was recorded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.field.log.events import SheetRow


@dataclass
class Receipt:
    recorded: list[str] = field(default_factory=list)
    """The id of the place, for each verdict that was added to the log."""
    work: list[str] = field(default_factory=list)
    """The number of the order, for each report of work that was added."""
    photos: int = 0
    repeated: int = 0
    """Rows that were already on record, and changed nothing."""
    overturned: list[str] = field(default_factory=list)
    """Places whose verdict from the ground was reversed."""
    new_ids: list[str] = field(default_factory=list)
    warnings: list[Message] = field(default_factory=list)
    places: dict[SheetRow, str] = field(default_factory=dict)
    """The id of the place that each approved row is about."""

    def warn(self, row: SheetRow | None, message: Message) -> None:
        self.warnings.append(Message("{where}: {what}", where=row.where, what=message) if row else message)

    def add(self, other: "Receipt") -> None:
        for name in (part.name for part in fields(self) if part.name != "places"):
            setattr(self, name, getattr(self, name) + getattr(other, name))

    def messages(self) -> list[Message]:
        said = (
            [Message("Verdicts recorded: {count}.", count=len(self.recorded))] if self.recorded or not self.work else []
        )
        if self.work:
            said.append(Message("Reports of work recorded: {count}.", count=len(self.work)))
        if self.photos:
            said.append(Message("Photos added: {count}.", count=self.photos))
        if self.repeated:
            said.append(Message("Already on record: {count}.", count=self.repeated))
        if self.new_ids:
            said.append(Message("New places: {ids}.", ids=", ".join(self.new_ids)))
        if self.overturned:
            said.append(Message("An earlier verdict was reversed for: {ids}.", ids=", ".join(self.overturned)))
        return said + self.warnings


@contextmanager
def naming(row: SheetRow | None) -> Iterator[None]:
    """A refusal inside the block gets the row's line."""
    try:
        yield
    except UserError as error:
        if row is None:
            raise
        raise UserError("{where}: {why} Nothing was recorded.", where=row.where, why=error.message) from error
