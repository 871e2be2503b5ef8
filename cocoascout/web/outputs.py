"""The plans and comparisons that have been made. Any of them can be made again, so only the latest are kept."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cocoascout.core.files import write_text
from cocoascout.core.i18n import Message
from cocoascout.web.library import is_id, new_folder

KEPT = 50
ABOUT_FILE, VERSION = ".about.json", 1


@dataclass(frozen=True)
class Output:
    folder: Path

    @property
    def files(self) -> dict[str, Path]:
        paths = sorted(self.folder.glob("[!.]*"), key=lambda path: (path.suffix == ".html", len(path.name), path.name))
        return {path.name: path for path in paths}

    @property
    def kind(self) -> str:
        return "plan" if any(name.endswith("-preview.html") for name in self.files) else "compare"

    @property
    def made_s(self) -> float:
        return self.folder.stat().st_mtime

    @property
    def title(self) -> Message:
        """What it is of. Those of an older or a newer version do not say."""
        path = self.folder / ABOUT_FILE
        if path.exists() and (about := json.loads(path.read_bytes()))["version"] == VERSION:
            return Message.from_json(about["title"])
        return Message("Flight plan") if self.kind == "plan" else Message("Comparison")

    def describe(self, title: Message) -> None:
        write_text(self.folder / ABOUT_FILE, json.dumps({"version": VERSION, "title": title.to_json()}))


@dataclass(frozen=True)
class Outputs:
    folder: Path

    def find(self, output_id: str) -> Output | None:
        output = Output(self.folder / output_id)
        return output if is_id(output_id) and output.files else None

    def newest_first(self) -> list[Output]:
        return sorted(map(Output, self.folder.glob("*")), key=lambda output: -output.made_s)

    def of_kind(self, kind: str) -> list[Output]:
        return [output for output in self.newest_first() if output.files and output.kind == kind]

    @contextmanager
    def new(self) -> Iterator[Output]:
        """It is removed if the work fails."""
        for old in self.newest_first()[KEPT:]:
            shutil.rmtree(old.folder, ignore_errors=True)
        folder = new_folder(self.folder)
        try:
            yield Output(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
