"""The two lists of pinned versions, and the tools that install them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import click

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
PYTHON_PINS, LIBRARY_PINS = HERE / "python.txt", HERE / "libraries.txt"
HEADER = '# Written by "python start.py zip --pin".\n'
PYTHON_VERSION = "3.11"
"""Later ones call functions that Debian 12's Wine lacks, so the zip could not be tested."""
UNUSED_BY_PYTHON = {"ca-certificates", "tk", "tzdata"}
WITHOUT_PIP = {"MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false"}
FOR_WINDOWS = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION)


def project() -> dict[str, Any]:
    return tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def uv(*arguments: str | Path) -> str:
    return _run(sys.executable, "-m", "uv", "--quiet", *arguments)


def create_conda_prefix(prefix: Path, *arguments: str | Path) -> str:
    if not shutil.which("micromamba"):
        raise click.ClickException("micromamba is not on PATH. Install it: it fetches the Python for Windows.")
    source = ("--platform", "win-64", "--override-channels", "--channel", "conda-forge")
    return _run("micromamba", "create", "--yes", "--json", "--prefix", prefix, *source, *arguments)


def pin_python() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        plan = json.loads(create_conda_prefix(Path(scratch, "conda"), "--dry-run", f"python={PYTHON_VERSION}"))
    packages = (package for package in plan["actions"]["LINK"] if package["name"] not in UNUSED_BY_PYTHON)
    _write(PYTHON_PINS, ["{name}={version}={build}".format_map(package) for package in packages])


def pin_libraries() -> None:
    """Versions and hashes alone: the addresses would tie the list to one package index."""
    options = (*FOR_WINDOWS, "--only-binary", ":all:", "--format", "pylock.toml")
    with tempfile.TemporaryDirectory() as scratch:
        lock = Path(scratch, "pylock.toml")
        uv("pip", "compile", PROJECT / "pyproject.toml", *options, "--output-file", lock)
        packages = tomllib.loads(lock.read_text(encoding="utf-8"))["packages"]
    lines = []
    for package in packages:
        hashes = " ".join(f"--hash=sha256:{wheel['hashes']['sha256']}" for wheel in package["wheels"])
        lines.append(f"{package['name']}=={package['version']} {hashes}")
    _write(LIBRARY_PINS, lines)


def _write(path: Path, lines: list[str]) -> None:
    path.write_text(HEADER + "".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8", newline="\n")


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", env=os.environ | WITHOUT_PIP)
    if done.returncode:
        raise click.ClickException(f"This failed: {' '.join(map(str, command))}\n{done.stdout}")
    return done.stdout
