"""The models that a team has refitted from its verdicts, and which model new surveys use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cocoascout.core.errors import UserError
from cocoascout.core.files import write_text
from cocoascout.core.progress import Progress
from cocoascout.models.loading import builtin_models, model_folder
from cocoascout.models.manifest import MANIFEST

USUAL = "canopy"
ADOPTED_FILE = "adopted.txt"


@dataclass(frozen=True)
class LearntModels:
    home: Path

    @property
    def folder(self) -> Path:
        return self.home / "models"

    def learnt(self) -> list[Path]:
        """Newest first."""
        found = [path.parent for path in self.folder.glob(f"*/{MANIFEST}")]
        return sorted(
            (folder for folder in found if re.fullmatch(r"local-\d+", folder.name)), key=_number, reverse=True
        )

    def names(self) -> list[str]:
        return [manifest.name for manifest in builtin_models()] + [folder.name for folder in self.learnt()]

    def find(self, name: str) -> Path:
        """Only by name: a page never gives a path."""
        if name not in self.names():
            raise UserError('The model "{name}" is no longer here. Choose another.', name=name[:80])
        return next((folder for folder in self.learnt() if folder.name == name), None) or model_folder(name)

    def adopted(self) -> str:
        path = self.folder / ADOPTED_FILE
        return path.read_text(encoding="utf-8") if path.exists() else USUAL

    def adopt(self, name: str) -> None:
        self.find(name)
        self.folder.mkdir(exist_ok=True)
        write_text(self.folder / ADOPTED_FILE, name)

    def learn(self, results: Sequence[Path], progress: Progress) -> None:
        """The new model is not used until it is adopted."""
        from cocoascout.jobs.learn import learn

        name = f"local-{1 + max(map(_number, self.learnt()), default=0)}"
        learn(results, self.folder / name, progress=progress)


def _number(folder: Path) -> int:
    return int(folder.name.removeprefix("local-"))
