"""Puts Python, the libraries, the weights and the launchers in the folder that becomes the zip."""

import shutil
import tempfile
from pathlib import Path

from cocoascout.core.progress import silent
from cocoascout.models.backbones import BACKBONES
from cocoascout.models.loading import builtin_models
from cocoascout.models.weights import BUNDLED_FOLDER, Weights, fetch_weights
from scripts.windows import pins

PYTHON = "python"
LIBRARIES = f"{PYTHON}/Lib/site-packages"
SEARCH_PATH = ("DLLs", "Lib", r"Lib\site-packages")


def add_python(folder: Path, conda: Path) -> None:
    """conda-forge's, since it comes with the Visual C++ runtime, which a clean Windows lacks."""
    pins.create_conda_prefix(conda, "--no-deps", "--file", pins.PYTHON_PINS)
    home = folder / PYTHON
    for name in ("DLLs", "Lib"):
        shutil.copytree(conda / name, home / name)
    # Windows looks for a DLL beside the program first, so none needs to be on PATH.
    for path in (conda / "python.exe", *conda.glob("*.dll"), *conda.glob("Library/bin/*.dll")):
        shutil.copyfile(path, home / path.name)
    # With this file, Python ignores the registry and the PYTHONPATH that a GIS may have set.
    _write_for_windows(home / "python._pth", "".join(f"{line}\n" for line in SEARCH_PATH))


def add_libraries(folder: Path) -> None:
    """The project's wheel is resolved against the pins, so a dependency that they lack stops the build."""
    install = ("pip", "install", *pins.FOR_WINDOWS, "--only-binary", ":all:", "--target", folder / LIBRARIES)
    pins.uv(*install, "--require-hashes", "--requirements", pins.LIBRARY_PINS)
    with tempfile.TemporaryDirectory() as scratch:
        pins.uv("build", "--wheel", "--out-dir", scratch, pins.PROJECT)
        pins.uv(*install, "--no-index", "--no-cache", *Path(scratch).glob("*.whl"))


def builtin_weights() -> list[Weights]:
    return [BACKBONES[name] for name in sorted({name for model in builtin_models() for name in model.backbones})]


def add_weights(folder: Path) -> None:
    for weights in builtin_weights():
        fetch_weights(weights, folder / PYTHON / BUNDLED_FOLDER, silent)


def add_launchers(folder: Path) -> None:
    """And the note that says which to double-click."""
    for path in (pins.HERE / "files").iterdir():
        _write_for_windows(folder / path.name, path.read_text(encoding="utf-8"))


def _write_for_windows(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\r\n")
