"""The words of the scouts' form. Kobo exports them in place of the names, so the reader of sheets knows them too."""

from cocoascout.core.i18n import Message
from cocoascout.field.log.events import Action
from cocoascout.field.work.ledger import Step

AFTER_ID = " · "
"""A stop's label is its id, and then this."""
QUESTIONS = {
    "task": Message("What are you recording?"),
    "id": Message("Which stop?"),
    "order": Message("Which order?"),
    "verdict": Message("What did you find?"),
    "cause": Message("Why do the trees look sick?"),
    "trees": Message("How many trees are sick?"),
    "work": Message("What has happened?"),
    "trees_cut": Message("How many trees were cut or planted?"),
    "position": Message("Where are you standing?"),
    "extent": Message("How far does the disease go?"),
    "outline": Message("Walk around the sick trees"),
    "date": Message("On which day?"),
    "scout": Message("Your name"),
    "note": Message("Note"),
}
TASKS = {
    "stop": Message("A stop on the route"),
    "new": Message("Sick trees that are not on the route"),
    "work": Message("What followed an order"),
}
FINDINGS = {
    Action.CONFIRMED: Message("Swollen shoot: confirmed"),
    Action.REJECTED: Message("No swollen shoot: rejected"),
    Action.UNSURE: Message("Unsure"),
    Action.NOT_FOUND: Message("Not found"),
}
EXTENTS = {"part": Message("Part of the plot"), "whole_plot": Message("Whole plot")}
STEPS = {
    Step.CONSENTED: Message("Consented"),
    Step.REFUSED: Message("Refused"),
    Step.FELLED: Message("Felled"),
    Step.PAID: Message("Paid"),
    Step.INSPECTED: Message("Inspected again"),
    Step.REPLANTED: Message("Replanted"),
}
STATE_NAMES: dict[str, Message] = {
    "due": Message("To issue"),
    "issued": Message("Issued"),
    "cancelled": Message("Cancelled"),
    **{step.value: name for step, name in STEPS.items()},
}
SYMPTOMS = Message(
    "Look for red veins on young leaves, yellow bands along the veins of older ones, swollen shoots and rounded pods. "
    "Confirm only what you see on the trees."
)
LOOKALIKES = Message(
    "Mirids leave black spots on pods and shoots, and dead leaves that stay on the branch. Drought wilts whole trees, "
    "with no pattern on the veins."
)
