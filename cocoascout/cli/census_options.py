"""The options that name a ground census, and what is said of a model measured against one."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cocoascout.cli.console import EXISTING, EXISTING_FILE
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _

if TYPE_CHECKING:
    from cocoascout.jobs.measure import Measurement

MAX_GPS_ERROR_M = 30


def census_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `census`: a `CensusFiles`, or None."""

    @click.option("--census", type=EXISTING_FILE, help="Sick trees or outlines found on foot: a GIS file or a table.")
    @click.option("--covered", type=EXISTING, help="The ground that the census walked.  [default: the survey's plots]")
    @click.option("--gps-error", type=click.IntRange(0, MAX_GPS_ERROR_M), help="Of the census, in m.  [default: 5]")
    @wraps(command)
    def gather(
        *arguments: Any, census: Path | None, covered: Path | None, gps_error: int | None, **values: Any
    ) -> None:
        files = None
        if census:
            from cocoascout.jobs.measure import CensusFiles

            files = CensusFiles(census, covered) if gps_error is None else CensusFiles(census, covered, gps_error)
        elif covered or gps_error is not None:
            raise UserError("--covered and --gps-error describe a census. Give its file with --census.")
        command(*arguments, census=files, **values)

    return gather


def described(measured: "Measurement") -> str:
    lines = [
        _("{model}, on {hectares:.2f} ha both judged and walked", model=measured.model, hectares=measured.counted_ha),
        _("Outbreaks found: {found} of {total}", found=measured.found, total=measured.outbreaks),
        _(
            "False suspects per ha: {rate:.2f} ({count} in all)",
            rate=measured.false_suspects_per_ha,
            count=measured.false_suspects,
        ),
        _("Healthy ground marked: {percent:.2f}%", percent=100 * measured.sound_ground_marked),
        _("Outbreaks on unseen ground, not counted: {count}", count=measured.outbreaks_unseen),
    ]
    if measured.outbreaks_outside:
        lines.append(_("Outbreaks outside the ground walked, not counted: {count}", count=measured.outbreaks_outside))
    if measured.positions_far:
        lines.append(_("Positions far from the survey, not counted: {count}", count=measured.positions_far))
    if measured.simulated:
        lines.append(_("This flight is simulated."))
    return "\n  ".join(lines)
