import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cocoascout.cli.census_options import census_options, described
from cocoascout.cli.console import EXISTING, NEW_FOLDER, note, print_json, progress_bars
from cocoascout.cli.model_options import RECIPE_NAMES, note_skipped, note_ungrouped, training_options
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _

if TYPE_CHECKING:
    from cocoascout.jobs.measure import CensusFiles


@click.command("evaluate")
@click.argument("data", type=EXISTING)
@click.option("--out", type=NEW_FOLDER, help="The folder for report.html and report.json.")
@click.option("--recipe", "recipes", multiple=True, metavar="NAME", help=f"Repeat it to compare: {RECIPE_NAMES}.")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME_OR_DIR",
    help="A saved model, scored as it is: from above with --census, or else close-up.",
)
@click.option("--test", "tests", multiple=True, type=EXISTING, help="More data, which is scored and never learnt from.")
@click.option(
    "--skip", multiple=True, type=click.Choice(["random", "curve", "int8"]), help="Leave out a slow part of the report."
)
@click.option("--json", "as_json", is_flag=True, help="With --census, print the figures as JSON.")
@census_options
@training_options
def command(
    data: Path,
    out: Path | None,
    recipes: tuple[str, ...],
    models: tuple[str, ...],
    tests: tuple[Path, ...],
    skip: tuple[str, ...],
    as_json: bool,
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
    """Measure recipes or saved models on labelled pictures, or a survey against a ground census.

    DATA is as for train. A recipe is trained again for each farm, date or flight left out. With neither --recipe nor
    --model, the recipe is closeup or, for boxes, gcc-vit-svm.

    With --census, DATA is a survey's results folder, and the figures are outbreaks found and false suspects per ha.
    """
    from cocoascout.results.store import FILE

    if (data / FILE).is_file() and not census:
        raise UserError("{folder} holds a survey. Give the sick trees found on foot with --census.", folder=data)
    if census:
        if recipes or tests:
            raise UserError("A census measures a saved model. Give --model in place of --recipe or --test.")
        _against_census(data, census, models, out=out, as_json=as_json)
        return
    if out is None or as_json:
        raise UserError("Labelled pictures give a report. Name its folder with --out, and leave out --json.")
    from cocoascout.models.training.dataset import read_dataset, read_test_set
    from cocoascout.models.training.evaluate import EvaluateOptions, evaluate_model, evaluate_recipe
    from cocoascout.models.training.metrics import FIGURE_NAMES
    from cocoascout.models.training.recipes import recipe_named
    from cocoascout.models.training.report import write_report

    chosen = [recipe_named(name, backbone, size_px, epochs, views, seed) for name in recipes]
    out.mkdir(parents=True, exist_ok=True)
    results, dataset = [], None
    with progress_bars() as progress:
        if recipes or not models:
            dataset = read_dataset(data, healthy, ignore_groups, progress)
            chosen = chosen or [
                recipe_named("gcc-vit-svm" if dataset.has_boxes else "closeup", backbone, size_px, epochs, views, seed)
            ]
            others = [read_test_set(path, dataset.classes, progress) for path in tests]
            for each in (dataset, *others):
                note_skipped(each)
            options = EvaluateOptions(folds, others, "random" not in skip, "curve" not in skip, "int8" not in skip)
            for recipe in chosen:
                note(recipe.name)
                results.append(evaluate_recipe(dataset, recipe, options, progress))
                write_report(out, dataset, results)  # a later recipe may fail, or be interrupted
            note_ungrouped(dataset)
        for model in models:
            scored, result = evaluate_model(model, data, tests, progress)
            if dataset and dataset.classes != scored.classes:
                raise UserError("{name} has other classes than the data. Evaluate it by itself.", name=model)
            note_skipped(scored)
            dataset = dataset or scored
            results.append(result)
            write_report(out, dataset, results)
    for result in results:
        figures = (f"{FIGURE_NAMES[name]} {figure.value:.3f}" for name, figure in result.left_out.figures.items())
        click.echo("\t".join([result.name, *figures]))
    note(_("The report is in {path}.", path=out / "report.html"))


def _against_census(
    results: Path, census: "CensusFiles", models: tuple[str, ...], *, out: Path | None, as_json: bool
) -> None:
    from cocoascout.core.files import write_text
    from cocoascout.jobs.measure import measure

    with progress_bars() as progress:
        measurements = [measure(results, census, model=model, progress=progress) for model in models or (None,)]
    figures = [asdict(measured) for measured in measurements]
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_text(out / "report.json", json.dumps(figures, indent=1, ensure_ascii=False))
    if as_json:
        print_json(figures)
    else:
        click.echo("\n".join(map(described, measurements)))
