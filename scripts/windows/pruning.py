"""Removes what cocoascout never loads. Windows unpacks slowly, so small files count as much as large ones."""

import shutil
from pathlib import Path

from cocoascout.web.base_app import LOCALES
from scripts.windows.contents import LIBRARIES, PYTHON

UNUSED_IN_PYTHON = (
    "api-ms-win-*.dll",  # for Windows 7 and 8, where ONNX Runtime does not run
    "vcamp140.dll",
    "vccorlib140.dll",
    "DLLs/_*test*.pyd",
    "DLLs/_tkinter.pyd",
    "DLLs/_msi.pyd",
    *(f"Lib/{name}" for name in ("distutils", "ensurepip", "lib2to3", "pydoc_data", "test", "venv")),
    *(f"Lib/{name}" for name in ("idlelib", "tkinter", "turtledemo")),
    "**/__pycache__",
)
UNUSED_IN_LIBRARIES = (
    "**/tests",
    *(f"**/*.{suffix}" for suffix in ("a", "c", "cpp", "h", "hpp", "lib", "pxd", "pxi", "pyi", "pyx", "tp")),
    "*.dist-info/direct_url.json",  # these two name the folder that the build ran in
    "*.dist-info/uv_cache.json",
    ".lock",
    "bin",
    "hf_xet*",  # without it, weights for training are fetched over plain HTTPS
    "lxml*",  # only pymavlink's code generator needs it
    "PIL/_avif.*",
    "matplotlib/mpl-data/fonts/afm",  # these two are for PostScript and PDF
    "matplotlib/mpl-data/fonts/pdfcorefonts",
    "cv2/opencv_videoio_ffmpeg*.dll",  # PyAV reads the videos
    "matplotlib/mpl-data/sample_data",
    "onnx/backend/test",
    "onnxruntime/capi/onnxruntime.dll",  # for C programs: the Python extension holds its own copy
    "onnxruntime/tools/ort_format_model",
    "pymavlink/dialects/v10",
    "pymavlink/message_definitions",
)
USED_DIALECTS = {"__init__", "ardupilotmega", "common"}


def prune(folder: Path) -> None:
    python, libraries = folder / PYTHON, folder / LIBRARIES
    unused = [path for pattern in UNUSED_IN_PYTHON for path in python.glob(pattern)]
    unused += [path for pattern in UNUSED_IN_LIBRARIES for path in libraries.glob(pattern)]
    unused += [path for path in libraries.glob("pymavlink/dialects/v20/*") if path.stem not in USED_DIALECTS]
    languages = {"root", *(locale.partition("_")[0] for locale in LOCALES.values())}
    locales = libraries.glob("babel/locale-data/*.dat")
    unused += [path for path in locales if path.stem.partition("_")[0] not in languages]
    for path in unused:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
