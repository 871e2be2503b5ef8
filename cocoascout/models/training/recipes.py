"""Every way of training, as data."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal

from cocoascout.core.errors import UserError
from cocoascout.models.backbones import BACKBONES
from cocoascout.models.features import GCC, Part, Preprocessing
from cocoascout.models.training.head import HeadSettings

SMALL_CNN = "small_cnn"
"""Stands for a backbone in a recipe that trains its own from scratch."""


@dataclass(frozen=True)
class HeadChoice:
    """Settings for the head. Where a recipe has several, the training groups alone choose among them."""

    head: HeadSettings
    group_balance: float = 0.0
    """At 0 each picture of a class counts the same; at 1 each group does."""

    def __str__(self) -> str:
        head = f"{'+'.join(self.head.members)}, C {self.head.c:g}, gamma {self.head.gamma:g}"
        return f"{head}, group balance {self.group_balance:g}"


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    path: Literal["frozen", "finetune", "boxes"]
    preprocessing: Preprocessing
    choices: tuple[HeadChoice, ...] = ()
    views: int = 8
    """Of each training picture, on the frozen path: the flips and quarter turns or, with `jitter`, random ones."""
    jitter: bool = False
    gate: bool = False
    """Decline photos that are blurred, or unlike any that it learnt from."""
    epochs: int = 0
    """At most: training stops early once a left-out part of the data stops improving."""
    seed: int = 0


def _grid(name: str, backbone: str, member: str) -> Recipe:
    about = f"Kouassi et al. 2025, comparison grid: CLAHE, {backbone} and {member}."
    settings = Preprocessing(224, (Part(backbone),), clahe_block_px=256)
    return Recipe(f"grid-{name}-{member}", about, "frozen", settings, (HeadChoice(HeadSettings((member,))),))


def _kim(name: str, backbone: str) -> Recipe:
    about = f"Kim et al. 2025: {backbone} fine-tuned under a 256-unit dense layer with dropout 0.2, by AdamW."
    return Recipe(f"kim-{name}", about, "finetune", Preprocessing(224, (Part(backbone),)), epochs=30)


_SOFT_SVM = HeadSettings(("svm",), c=10, gamma=0.05)
_RECIPES = (
    Recipe(
        "closeup",
        "DINOv2-small class and patch tokens, MobileNetV3 and GCC features at 560 px, under an SVM.",
        "frozen",
        Preprocessing(560, (Part("dinov2_small", ("cls11", "map8")), Part("mobilenetv3", ("map3",)), Part(GCC))),
        (
            *(HeadChoice(replace(_SOFT_SVM, c=c), balance) for c in (10, 3) for balance in (0.5, 0, 1)),
            HeadChoice(replace(_SOFT_SVM, gamma=1), 0.5),
        ),
        views=2,
        jitter=True,
        gate=True,
    ),
    Recipe(
        "kouassi",
        "Kouassi et al. 2025: CLAHE on 256 px blocks, DenseNet121 beside DeiT-tiny, SVM and LightGBM.",
        "frozen",
        Preprocessing(224, (Part("densenet121"), Part("deit_tiny")), clahe_block_px=256),
        (HeadChoice(HeadSettings(("svm", "lightgbm"))),),
    ),
    *(
        _grid(name, backbone, member)
        for name, backbone in (("densenet", "densenet121"), ("deit", "deit_tiny"), ("convit", "convit_tiny.fb_in1k"))
        for member in ("dense", "svm", "xgboost", "lightgbm")
    ),
    Recipe(
        "coulibaly",
        "Coulibaly et al. 2020: a small CNN trained from scratch.",
        "finetune",
        Preprocessing(128, (Part(SMALL_CNN),)),
        epochs=40,
    ),
    Recipe(
        "gcc-vit-svm",
        "GCC-ViT-SVM: DeiT-tiny features and the green chromatic coordinate, under an SVM.",
        "frozen",
        Preprocessing(224, (Part("deit_tiny"), Part(GCC, emphasis=2))),
        (HeadChoice(HeadSettings(("svm",), c=10, gamma=0.25)),),
    ),
    _kim("mobilenet", "mobilenetv3"),
    _kim("resnet50v2", "resnetv2_50.a1h_in1k"),
    _kim("xception", "xception41.tf_in1k"),
    Recipe(
        "ssd",
        "A single-shot detector: default boxes on two maps of a fine-tuned MobileNetV4.",
        "boxes",
        Preprocessing(128, (Part("mobilenetv4"),)),
        epochs=60,
    ),
)
RECIPES = {recipe.name: recipe for recipe in _RECIPES}


def _patch_px(part: Part) -> int:
    return BACKBONES[part.backbone].patch_px if part.backbone in BACKBONES else 1


def recipe_named(
    name: str,
    backbone: str | None = None,
    size_px: int | None = None,
    epochs: int | None = None,
    views: int | None = None,
    seed: int = 0,
) -> Recipe:
    """A recipe with the user's changes, refused at once if an extra that it needs is not installed."""
    if name not in RECIPES:
        raise UserError('There is no recipe "{name}". Choose from: {names}.', name=name, names=", ".join(RECIPES))
    recipe = RECIPES[name]
    parts, about = recipe.preprocessing.parts, recipe.description
    if backbone:
        built_in = {weights.timm_name: short for short, weights in BACKBONES.items()}
        about += f" With {backbone} in place of {parts[0].backbone}."
        parts = (Part(built_in.get(backbone, backbone)), *parts[1:])
    settings = replace(recipe.preprocessing, parts=parts, size_px=size_px or recipe.preprocessing.size_px)
    for part in parts:
        if settings.size_px % _patch_px(part):
            raise UserError("For {name}, --size must be a multiple of {px}.", name=part.backbone, px=_patch_px(part))

    needs = {
        ("torch", "timm"): recipe.path != "frozen" or any(part.backbone not in (*BACKBONES, GCC) for part in parts),
        ("grid", "xgboost"): any("xgboost" in choice.head.members for choice in recipe.choices),
    }
    for (extra, module), needed in needs.items():
        if needed and not find_spec(module):
            raise UserError(
                'The recipe {name} needs an extra. In the cocoascout folder, run: pip install ".[{extra}]"',
                name=name,
                extra=extra,
            )
    return replace(
        recipe,
        description=about,
        preprocessing=settings,
        epochs=epochs or recipe.epochs,
        views=views or recipe.views,
        seed=seed,
    )
