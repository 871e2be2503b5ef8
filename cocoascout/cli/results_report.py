"""What commands say about a results folder when they have written it."""

from pathlib import Path

import click

from cocoascout.cli.console import note
from cocoascout.core.i18n import _
from cocoascout.field.findings import Findings
from cocoascout.field.suspects import Status
from cocoascout.field.zones import Kind
from cocoascout.jobs.field_work import Folder, tally, to_settle
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.outputs import MAP_FILE

SKIPS_SHOWN = 5


def report(out: Path, findings: Findings) -> None:
    """The findings go to stderr, and the map's path to stdout."""
    skipped = ResultsFolder(out).evidence.skipped
    for skip in skipped[:SKIPS_SHOWN]:
        note(_("Not used: {file}. {reason}", file=skip.file, reason=skip.reason))
    if len(skipped) > SKIPS_SHOWN:
        note(_("summary.json lists all {count} files that were not used.", count=len(skipped)))
    note(
        _(
            "Suspects to check on foot: {suspected}. Confirmed: {confirmed}. Judged: {judged:.2f} ha. "
            "Unseen: {unseen:.2f} ha.",
            suspected=findings.count(Status.SUSPECTED),
            confirmed=findings.count(Status.CONFIRMED),
            judged=findings.judged_ha,
            unseen=findings.hectares(Kind.UNSEEN),
        )
    )
    if findings.crowns_ha is not None and findings.judged_ha:
        note(_("Tree crowns cover {crowns:.2f} ha of the ground judged.", crowns=findings.crowns_ha))
    if crowns := findings.shade.crowns:
        note(_("Shade trees in the pictures, which raise no suspect: {count}.", count=len(crowns)))
    for message in (*findings.widespread, *findings.plot_notes):
        note(message)
    if findings.far_plots:
        note(_("Plots of the file that were not flown: {count}.", count=len(findings.far_plots)))
    if not findings.judged_ha:
        note(_("No ground could be judged, so this says nothing about the farm's health. The map gives the reason."))
    for message in (*findings.to_settle, *findings.notices):
        note(message)
    click.echo(out / MAP_FILE)


def report_change(folder: Folder) -> None:
    for message in (tally(folder), *to_settle(folder), *folder.notices):
        note(message)
