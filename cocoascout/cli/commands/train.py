from pathlib import Path
from typing import TYPE_CHECKING

import click

from cocoascout.cli.census_options import census_options
from cocoascout.cli.console import EXISTING, EXISTING_FOLDER, NEW_FOLDER, note, progress_bars
from cocoascout.cli.model_options import RECIPE_NAMES, metres, note_skipped, note_ungrouped, training_options
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _

if TYPE_CHECKING:
    from cocoascout.jobs.measure import CensusFiles


@click.command("train")
@click.argument("data", nargs=-1, required=True, type=EXISTING)
@click.option("--out", required=True, type=NEW_FOLDER, help="A new folder for the model.")
@click.option("--recipe", metavar="NAME", help=f"{RECIPE_NAMES}.  [default: closeup; from above, gcc-vit-svm]")
@click.option("--m-per-px", type=metres, help="The ground that a pixel covers. It makes the model an overhead one.")
@click.option(
    "--quantise", "--quantize", is_flag=True, help="Store the model in 8 bits, at about a quarter of the size."
)
@click.option("--link-weights", is_flag=True, help="Keep the folder small by leaving built-in backbones out of it.")
@click.option(
    "--unrelated", type=EXISTING_FOLDER, help="Photos of other plants, which the closeup recipe will decline."
)
@click.option("--credit", default="", help="Who made the data, and its licence, for the model card.")
@click.option("--limit", "limits", multiple=True, help="Something that the model cannot do, for its card.")
@census_options
@training_options
def command(
    data: tuple[Path, ...],
    out: Path,
    recipe: str | None,
    m_per_px: float | None,
    quantise: bool,
    link_weights: bool,
    unrelated: Path | None,
    credit: str,
    limits: tuple[str, ...],
    census: "CensusFiles | None",
    healthy: str | None,
    ignore_groups: bool,
    backbone: str | None,
    size_px: int | None,
    epochs: int | None,
    views: int | None,
    folds: int | None,
    seed: int,
) -> None:
    """Train a model for classify and survey.

    DATA is a folder with one subfolder of pictures for each class, or a table with the columns file, label and group
    (and x0, y0, x1, y1 for boxes). Give the results folders of surveys instead to teach the canopy model from your
    scouts' verdicts, and from a ground census if --census names one.
    """
    from cocoascout.models.training.dataset import read_dataset
    from cocoascout.models.training.recipes import recipe_named
    from cocoascout.models.training.train import TrainOptions, require_empty, train
    from cocoascout.results.store import FILE

    require_empty(out)
    with progress_bars() as progress:
        if all((path / FILE).is_file() for path in data):
            from cocoascout.jobs.learn import learn

            if recipe or m_per_px or quantise or backbone or size_px or epochs:
                raise UserError("Training from verdicts takes no recipe or settings. Give only --out.")
            manifest = learn(list(data), out, census=census, progress=progress)
        elif census:
            raise UserError("A census needs the survey of its farm. Give the survey's results folder.")
        elif len(data) > 1:
            raise UserError("Give one folder or table of labelled pictures, or else only results folders.")
        else:
            chosen = recipe_named(
                recipe or ("gcc-vit-svm" if m_per_px else "closeup"), backbone, size_px, epochs, views, seed
            )
            dataset = read_dataset(data[0], healthy, ignore_groups, progress)
            note_skipped(dataset)
            options = TrainOptions(m_per_px, folds, quantise, link_weights, unrelated, credit, limits)
            manifest = train(dataset, chosen, out, options, progress)
            note_ungrouped(dataset)
    for figure in manifest.figures:
        click.echo(f"{figure.name}\t{figure.value:.3f}\t{figure.measured_on}")
    note(_("The model is in {folder}. Give that folder to --model in classify or survey.", folder=out))
