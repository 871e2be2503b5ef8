"""Sets cocoascout up in `.venv` beside this file, once, and then runs it. Needs only Python 3.11 or newer.

python start.py demo      any cocoascout command
python start.py test      the tests; further arguments go to pytest
python start.py zip       builds the zip for Windows, in dist/
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def once(name: str, *arguments: str) -> None:
    """Run a set-up step unless it has succeeded for this version of the project, so later starts need no network."""
    stamp = ENVIRONMENT / f"{name}.done"
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.is_file() and stamp.read_text(encoding="ascii") == project:
        return
    print(f"Setting up: {name}", file=sys.stderr)
    if subprocess.run([PYTHON, "-m", *arguments], cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(
            "Set-up failed. It needs the internet once: connect, and run this again. If a library was not found for a "
            "Python newer than 3.14, delete the .venv folder and use Python 3.14."
        )
    stamp.write_text(project, encoding="ascii")


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("cocoascout needs Python 3.11 or newer, from python.org.")
    if not (ENVIRONMENT / "pyvenv.cfg").is_file() or not any(PYTHON.parent.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    once("libraries", "pip", "install", "--quiet", "--editable", ".")
    once("weights", "cocoascout", "models", "fetch")
    if arguments[:1] == ["test"]:
        once("test-tools", "pip", "install", "--quiet", "--editable", ".[test]")
        return subprocess.run([PYTHON, "-m", "pytest", "-n", "2", "-rs", *arguments[1:]], cwd=ROOT).returncode
    if arguments[:1] == ["zip"]:
        once("zip-tools", "pip", "install", "--quiet", "--editable", ".[zip]")
        command = [PYTHON, "-m", "scripts.windows", *arguments[1:]]
        return subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}).returncode
    process = subprocess.Popen([PYTHON, "-m", "cocoascout", *arguments])
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue  # the command got the Ctrl-C too, and may be writing its results


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
