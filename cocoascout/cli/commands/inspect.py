"""`cocoascout inspect`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cocoascout.cli.card_options import card_options
from cocoascout.cli.console import EXISTING, EXISTING_FILE, print_json, progress_bars
from cocoascout.core.i18n import _
from cocoascout.missions.options import CardOptions

if TYPE_CHECKING:
    from cocoascout.jobs.flight_check import FlightCheck
    from cocoascout.missions.file_outcomes import FileReport

FILES_LISTED = 30
NAMES_PER_REASON = 3


@click.command()
@click.argument("path", type=EXISTING)
@click.option("--plots", type=EXISTING_FILE, help="Plot boundaries, to find the ground that was missed.")
@click.option("--model", default="canopy", help="The model whose scale the pictures must suit.")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@card_options
def command(path: Path, plots: Path | None, model: str, as_json: bool, card_options: CardOptions) -> None:
    """Check a card before leaving the farm.

    PATH is a folder, a zip, a photo, a video, an .SRT file, a flight log or a GeoTIFF. Nothing is scored or written.
    """
    from cocoascout.jobs.inspect import check_flight

    with progress_bars() as progress:
        check = check_flight(path, plots, card_options, model, progress)
    if as_json:
        files = [_as_json(report) for report in check.files]
        print_json({**vars(check), "files": files} | {k: list(map(asdict, vars(check)[k])) for k in ("plots", "holes")})
        return
    for section in (_files(check), [*check.findings, *check.assumptions]):
        if section:
            click.echo("\n".join(map(str, section)) + "\n")
    if check.advice:
        click.secho(_("Before you leave:"), bold=True, fg="yellow")
        click.echo("\n".join(f"- {advice}" for advice in check.advice))
    else:
        click.secho(_("Nothing to fly again."), bold=True, fg="green")


def _files(check: "FlightCheck") -> list[str]:
    """Every file of a small folder; of a card, only those left out, by reason."""
    if len(check.files) <= FILES_LISTED:
        width = max((len(report.file) for report in check.files), default=0)
        return [f"{report.file:{width}}  {_described(report)}" for report in check.files]
    by_reason: dict[str, list[FileReport]] = {}
    for report in check.files:
        if report.reason:
            by_reason.setdefault(report.reason.template, []).append(report)
    return [
        ", ".join(report.file for report in reports[:NAMES_PER_REASON])
        + (f" (+{len(reports) - NAMES_PER_REASON})" if len(reports) > NAMES_PER_REASON else "")
        + f"  {reports[0].reason}"
        for reports in by_reason.values()
    ]


def _described(report: "FileReport") -> str:
    parts = []
    if fix := report.fix:
        parts.append(f"{fix.lat:.6f}, {fix.lon:.6f}")
        if fix.height_above_takeoff_m is not None:
            parts.append(f"{fix.height_above_takeoff_m:.1f} m")
        if fix.yaw_deg is not None:
            parts.append(_("heading {degrees}°", degrees=round(fix.yaw_deg, 1)))
    if report.m_per_px is not None:
        parts.append(_("{size} cm per pixel", size=round(100 * report.m_per_px, 1)))
    if report.duration_s is not None:
        parts.append(f"{report.duration_s:.0f} s")
    if report.camera_events:
        parts.append(_("camera events: {count}", count=report.camera_events))
    if report.dropped:
        parts.append(_("bad records: {count}", count=report.dropped))
    return "  ".join([*parts, str(report.reason or "")]).strip()


def _as_json(report: "FileReport") -> dict[str, object]:
    facts = {name: value for name, value in vars(report).items() if name not in ("fix", "camera")}
    place: dict[str, object] = asdict(report.fix) if report.fix else {"lon": None, "lat": None}
    if report.fix and report.fix.pitch_deg is not None:
        place["gimbal_pitch_deg"] = round(report.fix.pitch_deg - 90, 2)
    return {**facts, "used": report.reason is None, **place, **(asdict(report.camera) if report.camera else {})}
