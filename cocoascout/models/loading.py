"""Finds a model by name or folder, checks it, and hands it to the class of its kind."""

from pathlib import Path
from pkgutil import resolve_name

from cocoascout.core.errors import UserError
from cocoascout.core.progress import Progress, silent
from cocoascout.models.base import CloseupModel, OverheadModel
from cocoascout.models.manifest import MANIFEST, Manifest, damaged, read_manifest, sha256

BUILTIN = Path(__file__).with_name("builtin")
KINDS = {
    "canopy": "cocoascout.models.canopy.model:open_canopy",
    "photo": "cocoascout.models.classifier:PhotoClassifier",
    "tiles": "cocoascout.models.classifier:TileClassifier",
    "boxes": "cocoascout.models.detector:Detector",
    "zoomed_boxes": "cocoascout.models.detector:Detector",  # a kind of its own, so that no older version drops the zoom
}


def builtin_models() -> list[Manifest]:
    return [read_manifest(path.parent) for path in sorted(BUILTIN.glob(f"*/{MANIFEST}"))]


def model_folder(name_or_dir: str | Path) -> Path:
    """A built-in name wins over a folder of that name, which can be given as ./NAME."""
    names = sorted(path.parent.name for path in BUILTIN.glob(f"*/{MANIFEST}"))
    if name_or_dir in names:
        return BUILTIN / name_or_dir
    if not Path(name_or_dir).is_dir():
        raise UserError(
            'There is no model "{name}". Give a model folder, or one of: {names}.',
            name=name_or_dir,
            names=", ".join(names),
        )
    return Path(name_or_dir)


def load_model(name_or_dir: str | Path, progress: Progress = silent) -> OverheadModel | CloseupModel:
    """Load a model, first downloading any backbone weights that it lacks."""
    folder = model_folder(name_or_dir)
    manifest = read_manifest(folder)
    if manifest.kind not in KINDS:
        raise damaged(folder, f"{MANIFEST}: kind {manifest.kind!r}")
    for name, checksum in manifest.files.items():
        if Path(name).name != name or not (folder / name).is_file() or sha256(folder / name) != checksum:
            raise damaged(folder, name)
    try:
        model: OverheadModel | CloseupModel = resolve_name(KINDS[manifest.kind])(folder, manifest, progress)
    except (ValueError, FileNotFoundError) as error:
        raise damaged(folder, error) from error
    if isinstance(model, OverheadModel) == (manifest.m_per_px is None):
        raise damaged(folder, f"{MANIFEST}: m_per_px")
    return model
