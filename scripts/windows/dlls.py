"""Finds DLLs that the zip needs and a clean Windows lacks. Wine, with its own C++ runtime, would not tell."""

from collections.abc import Iterator
from pathlib import Path

import pefile

from scripts.windows.contents import PYTHON

IN_WINDOWS_10 = (
    "advapi32 avicap32 bcrypt bcryptprimitives combase comctl32 crypt32 dbghelp dxgi gdi32 iphlpapi kernel32 msvcrt "
    "ncrypt ntdll ole32 oleaut32 pdh powrprof psapi rpcrt4 secur32 setupapi shell32 shlwapi user32 version winmm "
    "wldap32 ws2_32"
)
"""Add no part of the Visual C++ runtime, nor of Media Foundation, which the N editions lack."""
SYSTEM_PREFIX = "api-ms-win-"


def missing(folder: Path) -> Iterator[str]:
    binaries = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".dll", ".exe", ".pyd"))
    everywhere = {f"{name}.dll" for name in IN_WINDOWS_10.split()} | _names(folder / PYTHON, "*.dll")
    # A wheel that brings DLLs puts them in one of these folders, and adds it to the search itself.
    everywhere |= {name for name in _names(folder, "**/*.libs/*.dll") if "-" in name}
    for path in binaries:
        for name in sorted(_imports(path) - everywhere - _names(path.parent, "*.dll")):
            if not name.startswith(SYSTEM_PREFIX):
                yield f"{path.relative_to(folder)} needs {name}"


def _names(folder: Path, pattern: str) -> set[str]:
    return {path.name.lower() for path in folder.glob(pattern)}


def _imports(path: Path) -> set[str]:
    """Without those that load only when called."""
    with pefile.PE(path, fast_load=True) as binary:
        binary.parse_data_directories(
            [pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]], import_dllnames_only=True
        )
        return {entry.dll.decode().lower() for entry in getattr(binary, "DIRECTORY_ENTRY_IMPORT", ())}
