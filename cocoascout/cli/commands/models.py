from pathlib import Path

import click

from cocoascout.cli.console import NEW_FOLDER, note, print_json, progress_bars
from cocoascout.core.i18n import _


@click.group("models")
def command() -> None:
    """Show the built-in models, or get their weights ahead of offline use."""


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print each model's whole manifest.")
def list_models(as_json: bool) -> None:
    """Show each built-in model, its scale, and whether its weights are here."""
    from dataclasses import asdict

    from cocoascout.models.backbones import BACKBONES
    from cocoascout.models.loading import BUILTIN, builtin_models
    from cocoascout.models.weights import find_weights

    models = [(model, all(find_weights(BACKBONES[name]) for name in model.backbones)) for model in builtin_models()]
    if as_json:
        print_json([{**asdict(model), "ready": ready} for model, ready in models])
        return
    for model, ready in models:
        click.echo(f"{model.name}: {model.description}")
        for line in (
            _("Classes: {names}", names=", ".join(model.classes)),
            _("Scale: {limit} m per pixel or finer", limit=model.max_m_per_px),
            _("Weights: ready") if ready else _('Weights: missing. Run "cocoascout models fetch" while online.'),
            _("Model card: {path}", path=BUILTIN / model.name / "README.md"),
        ):
            click.echo(f"  {line}")


@command.command("fetch")
@click.option("--to", type=NEW_FOLDER, help="Also copy the weights here, for a computer with no network.")
@click.option("--all", "everything", is_flag=True, help="Also get the backbones that only training recipes use.")
def fetch(to: Path | None, everything: bool) -> None:
    """Download and check the weights that the built-in models need."""
    from cocoascout.models.backbones import BACKBONES
    from cocoascout.models.loading import builtin_models, load_model
    from cocoascout.models.weights import fetch_weights

    models = builtin_models()
    with progress_bars() as progress:
        for name in sorted(BACKBONES if everything else {name for model in models for name in model.backbones}):
            click.echo(fetch_weights(BACKBONES[name], to, progress))
        for model in models:
            load_model(model.name, progress)  # prepares its graphs, so that the first survey starts at once
    note(_("The built-in models are ready to use offline."))
    if to:
        note(_("On the other computer, set COCOASCOUT_WEIGHTS to a copy of {folder}.", folder=to))
