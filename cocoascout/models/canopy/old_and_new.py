"""How a learnt model did beside the built-in one, as its manifest records it."""

from dataclasses import dataclass

from cocoascout.models.manifest import Figure, Manifest

LEFT_OUT = "places with a verdict, each judged by a model taught without it"
COUNTS = (
    "confirmed places",
    "rejected places",
    "confirmed places flagged before",
    "rejected places flagged before",
    "confirmed places flagged after",
    "rejected places flagged after",
)


@dataclass(frozen=True)
class Flagged:
    found: int
    """Confirmed places."""
    false: int
    """Rejected places."""


@dataclass(frozen=True)
class OldAndNew:
    confirmed: int
    rejected: int
    old: Flagged
    new: Flagged

    def figures(self) -> tuple[Figure, ...]:
        counts = self.confirmed, self.rejected, self.old.found, self.old.false, self.new.found, self.new.false
        return tuple(Figure(name, float(count), LEFT_OUT) for name, count in zip(COUNTS, counts))


def old_and_new(manifest: Manifest) -> OldAndNew | None:
    """None unless the model was learnt from verdicts."""
    values = {figure.name: int(figure.value) for figure in manifest.figures if figure.name in COUNTS}
    if len(values) < len(COUNTS):
        return None
    confirmed, rejected, *flagged = (values[name] for name in COUNTS)
    return OldAndNew(confirmed, rejected, Flagged(*flagged[:2]), Flagged(*flagged[2:]))
