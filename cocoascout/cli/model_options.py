"""Options that the commands about models share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from cocoascout.cli.console import note
from cocoascout.core.i18n import _
from cocoascout.core.numbers import parse_number

if TYPE_CHECKING:
    from cocoascout.models.training.dataset import Dataset

SKIPS_SHOWN = 20


def metres(text: str) -> float:
    number = parse_number(text)
    if number is None or number <= 0:
        raise ValueError("it must be a number above 0.")
    return number


RECIPE_NAMES = (
    "closeup, kouassi, coulibaly, gcc-vit-svm, kim-mobilenet, kim-resnet50v2, kim-xception, ssd, or "
    "grid-{densenet,deit,convit}-{dense,svm,xgboost,lightgbm}"
)
TRAINING_OPTIONS = (
    click.option("--healthy", metavar="CLASS", help="The healthy class, if it is not called healthy or sain."),
    click.option("--ignore-groups", is_flag=True, help="Split at random. The figures will flatter the model."),
    click.option("--backbone", metavar="NAME", help="A built-in or timm backbone in place of the recipe's first."),
    click.option(
        "--size", "size_px", type=click.IntRange(32, 1024), help="The side of the network's input, in pixels."
    ),
    click.option("--epochs", type=click.IntRange(1, 1000), help="The most epochs, for recipes that train a network."),
    click.option("--views", type=click.IntRange(1, 8), help="Views of each training picture, for frozen backbones."),
    click.option("--folds", type=click.IntRange(2, 100), help="Sets of groups to leave out in turn."),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, help="The same seed gives the same model."),
)


def training_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(TRAINING_OPTIONS):
        function = option(function)
    return function


def note_skipped(data: "Dataset") -> None:
    for skip in data.skipped[:SKIPS_SHOWN]:
        note(_("Left aside: {reason}", reason=skip.reason))
    if len(data.skipped) > SKIPS_SHOWN:
        note(_("In all, {count} were left aside.", count=len(data.skipped)))


def note_ungrouped(data: "Dataset") -> None:
    if not data.grouped:
        note(
            _(
                "The data has no farms, dates or flights to leave out, so these figures are likely too good. Add a "
                "group column, or subfolders in each class."
            )
        )
