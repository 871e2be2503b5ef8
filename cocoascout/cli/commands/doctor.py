import click

from cocoascout.cli.console import print_json
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the checks as a JSON list.")
@click.option("--training", is_flag=True, help="Also load the libraries that only train needs.")
def command(as_json: bool, training: bool) -> None:
    """Check the installation, with no network, and name the execution provider in use."""
    from cocoascout.jobs.doctor import run_checks

    checks, states = [], {"ok": _("OK"), "warning": _("Warning"), "failed": _("Failed")}
    for check in run_checks(training=training):
        checks.append(check)
        if not as_json:
            click.echo(f"{states[check.state]:<10}{check.name:<14}{check.detail}")
    if as_json:
        print_json([{"check": check.name, "state": check.state, "detail": str(check.detail)} for check in checks])
    if any(check.state == "failed" for check in checks):
        raise UserError("The installation has a fault. The line marked as failed says how to mend it.")
