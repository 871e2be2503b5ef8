"""Pretrained weights: from a folder of the user's, from the Hugging Face cache, or downloaded once."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.files import replacing
from cocoascout.core.i18n import Message
from cocoascout.core.progress import Progress
from cocoascout.models.manifest import sha256

WEIGHTS_VARIABLE = "COCOASCOUT_WEIGHTS"
BUNDLED_FOLDER = "cocoascout-weights"
"""Beside the Python of the Windows zip."""
HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class Weights:
    timm_name: str
    size_bytes: int
    sha256: str
    revision: str
    """The hub's commit that holds this very file, whatever is published there later."""

    @property
    def repository(self) -> str:
        return f"timm/{self.timm_name}"

    @property
    def file_name(self) -> str:
        return f"{self.timm_name}.safetensors"

    @property
    def patch_px(self) -> int:
        """The side of a ViT's patches; 1 for a CNN."""
        found = re.search(r"_patch(\d+)", self.timm_name)
        return int(found[1]) if found else 1


def cache_folder() -> Path:
    """Holds only what can be made again: prepared graphs and training features."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("COCOASCOUT_CACHE") or caches / "cocoascout")


def find_weights(weights: Weights) -> Path | None:
    """Looks on disk alone."""
    return next((path for path in _places(weights) if path.is_file()), None)


def _places(weights: Weights) -> Iterator[Path]:
    if folder := os.environ.get(WEIGHTS_VARIABLE):
        yield Path(folder, weights.file_name)
    yield Path(sys.prefix, BUNDLED_FOLDER, weights.file_name)
    from huggingface_hub.constants import HF_HUB_CACHE  # quick, unlike the rest of the library

    snapshots = Path(HF_HUB_CACHE, f"models--timm--{weights.timm_name}", "snapshots").expanduser()
    yield snapshots / weights.revision / HUB_FILE
    # Version 0.1 and timm fetch whichever revision is the newest. It may or may not hold the same file.
    yield from (path for path in snapshots.glob(f"*/{HUB_FILE}") if path.is_file() and sha256(path) == weights.sha256)


def get_weights(weights: Weights, progress: Progress) -> Path:
    return find_weights(weights) or _download(weights, progress)


def check_weights(weights: Weights, path: Path) -> None:
    if sha256(path) != weights.sha256:
        raise UserError(
            'The weights in {path} are damaged. Run "cocoascout models fetch" while online, or copy them again.',
            path=path,
        )


def fetch_weights(weights: Weights, to: Path | None, progress: Progress) -> Path:
    """Make sure that a sound copy is at hand, replacing a damaged one, and put one in the folder `to` if given."""
    found = find_weights(weights)
    path = found if found and sha256(found) == weights.sha256 else _download(weights, progress, again=bool(found))
    copies = {to / weights.file_name} if to else set()
    if found and found.name == weights.file_name:
        copies.add(found)
    for copy in copies - {path}:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy) as scratch:
            shutil.copyfile(path, scratch)
    return to / weights.file_name if to else path


def _download(weights: Weights, progress: Progress, again: bool = False) -> Path:
    step = Message(
        "Downloading {name} ({size} MB) from huggingface.co, once",
        name=weights.timm_name,
        size=round(weights.size_bytes / 1e6),
    )
    progress(step, 0, 0)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    repository, revision = weights.repository, weights.revision
    try:
        # With no network this fails at once, where a download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, HUB_FILE, revision=revision), token=False)
        path = Path(hf_hub_download(repository, HUB_FILE, revision=revision, token=False, force_download=again))
    except Exception as error:  # the hub, its HTTP client and its transfer library each raise their own
        raise UserError(
            'The weights {name} are not on this computer and could not be downloaded ({detail}). Run "cocoascout '
            'models fetch" once while online, or set COCOASCOUT_WEIGHTS to a folder made by "cocoascout models fetch '
            '--to DIR" on another computer.',
            name=weights.timm_name,
            detail=type(error).__name__,
        ) from error
    check_weights(weights, path)
    progress(step, 1, 1)
    return path
