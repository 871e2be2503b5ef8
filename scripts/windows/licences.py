"""Gathers every part's licence in one folder, with an index."""

import json
import re
import shutil
from collections.abc import Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from scripts.windows.contents import LIBRARIES, builtin_weights
from scripts.windows.pins import PROJECT

FOLDER = "licences"
LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|thirdpartynotices)(?!.*\.py$)", re.IGNORECASE)
WEIGHTS_LICENCE = "Apache-2.0"
INTRODUCTION = """\
cocoascout is under the MIT licence. Each part below keeps its own, and its texts are in the folder of its name.

av holds a build of FFmpeg with x264 and x265, which are under the GNU GPL. Whoever passes this zip on must also offer
their source: https://github.com/PyAV-Org/pyav-ffmpeg lists it. The other libraries' source is on pypi.org, and
Python's and its libraries' on conda-forge.org.

"""


def add_licences(folder: Path, conda: Path) -> None:
    out = folder / FOLDER
    lines = [*_of_python(conda, out), *_of_libraries(folder / LIBRARIES, out), *_of_weights(out)]
    (out / "README.txt").write_text(INTRODUCTION + "\n".join(lines) + "\n", encoding="utf-8", newline="\r\n")
    shutil.copyfile(PROJECT / "LICENSE", folder / "LICENSE.txt")


def _of_python(conda: Path, out: Path) -> Iterator[str]:
    for path in sorted(conda.glob("conda-meta/*.json")):
        package = json.loads(path.read_bytes())
        texts = Path(package["extracted_package_dir"], "info", "licenses")
        if texts.is_dir():
            shutil.copytree(texts, out / package["name"])
        yield "{name} {version}: {license}".format_map(package)


def _of_libraries(libraries: Path, out: Path) -> Iterator[str]:
    for library in sorted(distributions(path=[str(libraries)]), key=lambda found: found.name.lower()):
        texts = [file for file in library.files or () if LICENCE_FILE.match(file.name) or "licenses" in file.parts]
        (out / library.name).mkdir(exist_ok=True)
        for file in texts:
            name = "-".join(part for part in file.parts[1:] if part != "licenses") or file.name
            shutil.copyfile(libraries / file, out / library.name / name)
        if not texts:  # its description is then the only place that names the author and the licence
            (out / library.name / "METADATA").write_text(library.read_text("METADATA") or "", encoding="utf-8")
        yield f"{library.name} {library.version}: {_licence_name(library)}"


def _licence_name(library: Distribution) -> str:
    fields = library.metadata
    classes = [line.rpartition(" :: ")[2] for line in fields.get_all("Classifier", []) if line.startswith("License")]
    name = fields.get("License-Expression") or ", ".join(classes) or fields.get("License") or "see its folder"
    return name.splitlines()[0]


def _of_weights(out: Path) -> Iterator[str]:
    """Their repositories name the licence and do not hold its text, so it is taken from a library that does."""
    (out / "weights").mkdir()
    shutil.copyfile(out / "safetensors" / "LICENSE", out / "weights" / f"{WEIGHTS_LICENCE}.txt")
    for weights in builtin_weights():
        yield f"weights, unchanged from https://huggingface.co/{weights.repository}: {WEIGHTS_LICENCE}"
