"""What a comparison's verdicts are called, and their colours on the map."""

from collections.abc import Iterator
from dataclasses import dataclass

from cocoascout.core.i18n import Message, _
from cocoascout.mapping.compare.changes import Trend
from cocoascout.mapping.compare.comparison import SurveyComparison
from cocoascout.mapping.compare.felling import Outcome
from cocoascout.mapping.compare.open_ground import Ground


@dataclass(frozen=True)
class Term:
    name: Message
    colour: str
    meaning: Message


TRENDS = {
    Trend.NEW: Term(Message("New"), "#e11d48", Message("This canopy looked healthy in the earlier flight.")),
    Trend.GROWN: Term(Message("Grown"), "#ea580c", Message("It has spread to canopy that looked healthy.")),
    Trend.FIRST_SEEN: Term(Message("First seen"), "#c026d3", Message("The earlier flight did not judge this ground.")),
    Trend.NOT_SEEN: Term(
        Message("Not seen again"), "#6b7280", Message("The later flight did not judge all of this ground.")
    ),
    Trend.BORDERLINE: Term(
        Message("Borderline"),
        "#8b6fd6",
        Message("Only one survey marks it, but the change is slight or may come from the angle of view."),
    ),
    Trend.LEAFLESS: Term(
        Message("Leafless"), "#b45309", Message("Its trees are either felled or dead. Check on foot.")
    ),
    Trend.UNCHANGED: Term(Message("Unchanged"), "#b7791f", Message("Both flights show it, at about the same size.")),
    Trend.SHRUNK: Term(Message("Smaller"), "#0891b2", Message("Part of it is gone, and part remains.")),
    Trend.GONE: Term(
        Message("Gone"), "#2563eb", Message("It no longer shows from above. Trees do not recover from swollen shoot.")
    ),
    Trend.RULED_OUT: Term(
        Message("Ruled out"),
        "#64748b",
        Message("In the later survey a scout rejected it, or it was dismissed at the desk."),
    ),
}
GROUNDS = {
    Ground.STANDING: Term(
        Message("Still standing"), "#e11d48", Message("Living crowns: cocoa, or a shade tree that may hide cocoa.")
    ),
    Ground.LEAFLESS: Term(
        Message("Leafless"), "#f59e0b", Message("Litter, cut branches or dead trees still standing. Check on foot.")
    ),
    Ground.OVERGROWN: Term(
        Message("Low growth"), "#a3e635", Message("Weeds, seedlings or shoots from stumps. Check on foot.")
    ),
    Ground.UNSEEN: Term(
        Message("Not seen again"), "#9ca3af", Message("Not flown again, too dark, or not sharp enough to tell.")
    ),
    Ground.OVERHANG: Term(
        Message("Overhung edge"), "#e7e5e4", Message("Under crowns that may be rooted outside the zone.")
    ),
    Ground.CLEARED: Term(Message("Cleared"), "#38bdf8", Message("Open ground with no crown and no branches.")),
}
OUTCOMES = {
    Outcome.COMPLETE: Term(Message("Cleared"), "#0369a1", Message("No tree shows in the removal zone.")),
    Outcome.INCOMPLETE: Term(Message("Not finished"), "#e11d48", Message("Trees still stand in the removal zone.")),
    Outcome.DOUBTFUL: Term(
        Message("Check on foot"), "#b45309", Message("No living crown shows, but not all the ground is plainly clear.")
    ),
    Outcome.NOT_SEEN: Term(
        Message("Not seen again"), "#6b7280", Message("The later flight cannot show whether it was felled.")
    ),
}


def describe(comparison: SurveyComparison) -> Iterator[str]:
    """Lines for a terminal."""
    yield _(
        "Compared: {compared:.2f} ha. Not seen again: {missed:.2f} ha.",
        compared=comparison.compared_m.area / 1e4,
        missed=comparison.not_seen_again_m.area / 1e4,
    )
    for change in comparison.changes:
        before_ha, after_ha = change.before_m.area / 1e4, change.after_m.area / 1e4
        before = "?" if change.trend == Trend.FIRST_SEEN else f"{before_ha:.4f}"
        after = "?" if change.trend in (Trend.NOT_SEEN, Trend.LEAFLESS) else f"{after_ha:.4f}"
        yield f"  {change.lead.id}  {TRENDS[change.trend].name!s:<16} {before} -> {after} ha"
    for audit in comparison.audits:
        yield _("Felling of {ids}: {outcome}", ids=", ".join(audit.ids), outcome=OUTCOMES[audit.outcome].meaning)
        for kind, term in GROUNDS.items():
            if area_ha := round(audit.ground_m[kind].area / 1e4, 4):
                yield f"  {term.name!s:<22} {area_ha:.4f} ha"
        if audit.breaches_m:
            yield f"  {_('Cordon breaches'):<22} {len(audit.breaches_m)}"
