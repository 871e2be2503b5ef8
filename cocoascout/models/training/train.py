"""From a data set and a recipe to a model folder."""

import tempfile
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.progress import Progress, silent
from cocoascout.models.backbones import BACKBONES
from cocoascout.models.classifier import HEAD, part_file
from cocoascout.models.detector import NETWORK
from cocoascout.models.features import GCC
from cocoascout.models.manifest import DataSource, Figure, Manifest, write_manifest
from cocoascout.models.onnx_tools import quantised
from cocoascout.models.training import validation
from cocoascout.models.training.boxes import best_threshold, measure_boxes
from cocoascout.models.training.dataset import Dataset
from cocoascout.models.training.gating import unrelated_pictures, write_gate
from cocoascout.models.training.metrics import FIGURE_NAMES, Measured, measure
from cocoascout.models.training.model_card import write_card
from cocoascout.models.training.recipes import Recipe
from cocoascout.models.training.splits import Fold

CLOSEUP_MAX_M_PER_PX = 0.002
"""What a phone or a drone's video resolves from about 3 m."""
COARSEST_OVER_TRAINED = 1.5


@dataclass(frozen=True)
class TrainOptions:
    m_per_px: float | None = None
    """The pictures' ground resolution, which makes the model an overhead one."""
    folds: int | None = None
    quantise: bool = False
    link_weights: bool = False
    """Name the built-in backbones instead of copying them into the folder."""
    unrelated: Path | None = None
    """Pictures that the gate should decline although they look like the data."""
    credit: str = ""
    limits: tuple[str, ...] = ()


def require_empty(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise UserError("{folder} already holds files, and they would be lost. Choose a new folder.", folder=out)


def train(data: Dataset, recipe: Recipe, out: Path, options: TrainOptions, progress: Progress = silent) -> Manifest:
    """Measure the recipe on groups left out, then train it on everything. The folder appears only once it is whole."""
    require_empty(out)
    if data.has_boxes and not options.m_per_px:
        raise UserError("Boxes make an overhead model, which must know its scale. Give --m-per-px.")
    if options.link_weights and options.quantise:
        raise UserError("A quantised model holds its own weights. Leave out --link-weights or --quantise.")
    if options.unrelated and (options.m_per_px or not recipe.gate):
        raise UserError("Only the closeup recipe declines photos. Leave out --unrelated.")
    data, recipe = validation.adapted(data, recipe)
    splits = validation.grouped_folds(data, recipe, options.folds)
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".part-", dir=out.resolve().parent) as scratch:
        folder = Path(scratch) / "model"
        folder.mkdir()
        write = _write_detector if recipe.path == "boxes" else _write_classifier
        manifest = write(folder, _draft(out, data, recipe, options), data, recipe, splits, options, progress)
        manifest = write_manifest(folder, manifest)
        write_card(folder, manifest)
        out.mkdir(exist_ok=True)
        for file in sorted(folder.iterdir(), key=lambda path: path.suffix == ".json"):
            file.replace(out / file.name)
    return manifest


def _draft(out: Path, data: Dataset, recipe: Recipe, options: TrainOptions) -> Manifest:
    counts = ", ".join(f"{count} {label}" for label, count in Counter(e.label for e in data.examples).items())
    groups = f"in {len(set(data.groups))} groups" if data.grouped else "with no groups"
    limits = ["It has been measured only on the data above. Another camera, season or region may give other figures."]
    if not data.grouped:
        limits.append("The data had no farms, dates or flights to leave out, so its figures are likely too good.")
    if not (options.m_per_px or recipe.gate):
        limits.append("It names a class for any photo, even a blurred one or one of something else.")
    return Manifest(
        name=out.resolve().name,
        kind="zoomed_boxes" if recipe.path == "boxes" else "tiles" if options.m_per_px else "photo",
        classes=data.classes,
        threshold=0.5,
        m_per_px=options.m_per_px,
        max_m_per_px=round(options.m_per_px * COARSEST_OVER_TRAINED, 6) if options.m_per_px else CLOSEUP_MAX_M_PER_PX,
        description=recipe.description,
        training_data=(DataSource(data.name, f"{counts}, {groups}.", options.credit),),
        limits=(*options.limits, *limits),
    )


def _split_name(data: Dataset, splits: list[Fold]) -> str:
    if not data.grouped:
        return f"{data.name}, {len(splits)} random folds"
    if len(splits) == len(set(data.groups)):
        return f"{data.name}, each group left out in turn"
    return f"{data.name}, {len(splits)} folds of whole groups"


def _figures(measured: Measured, split: str) -> tuple[Figure, ...]:
    overall = [
        Figure(FIGURE_NAMES[name].template, round(e.value, 4), f"{split}; 95% interval {e.low:.2f} to {e.high:.2f}")
        for name, e in measured.figures.items()
    ]
    by_part = [
        Figure(f"Recall of {c.label}, {c.slice}", round(c.right / c.total, 4), f"{split}; {c.right} of {c.total}")
        for c in measured.parts
    ]
    return (*overall, *by_part)


def _write_classifier(
    folder: Path,
    draft: Manifest,
    data: Dataset,
    recipe: Recipe,
    splits: list[Fold],
    options: TrainOptions,
    progress: Progress,
) -> Manifest:
    unrelated = unrelated_pictures(options.unrelated) if options.unrelated else []
    learner = validation.learner_for(data, recipe, progress)
    left_out = validation.cross_validate(learner, data, splits, options.quantise, progress)
    figures = _figures(measure(data, left_out.int8_answers or left_out.answers), _split_name(data, splits))
    fitted = learner(data.rows)
    fitted = replace(fitted, head=fitted.head.calibrated(left_out.probabilities, data.labels))

    (folder / HEAD).write_bytes(fitted.head_graph(fitted.features(data.examples, False), options.quantise))
    settings, linked = recipe.preprocessing, []
    for index, part in enumerate(settings.parts):
        if options.link_weights and recipe.path == "frozen" and part.backbone in BACKBONES:
            linked.append(part.backbone)
        elif part.backbone != GCC:
            (folder / part_file(index)).write_bytes(fitted.graph(index, options.quantise))
    if recipe.gate and not options.m_per_px:
        settings, declined = write_gate(folder, data, fitted, settings, unrelated)
        figures += (Figure("Share of photos declined", round(declined, 4), f"{data.name}, each against other groups"),)
    description = f"{draft.description} Training chose: {fitted.choice}." if fitted.choice else draft.description
    return replace(
        draft, preprocessing=asdict(settings), backbones=tuple(linked), description=description, figures=figures
    )


def _write_detector(
    folder: Path,
    draft: Manifest,
    data: Dataset,
    recipe: Recipe,
    splits: list[Fold],
    options: TrainOptions,
    progress: Progress,
) -> Manifest:
    found, found_int8, _graph = validation.cross_validate_detector(data, recipe, splits, options.quantise, progress)
    graph, settings = validation.fit_detector(data, recipe, data.rows, progress)
    (folder / NETWORK).write_bytes(quantised(graph) if options.quantise else graph)
    figures = _figures(measure_boxes(found_int8 or found, data), _split_name(data, splits))
    return replace(draft, preprocessing=asdict(settings), threshold=round(best_threshold(found), 3), figures=figures)
