"""Works the unpacked zip under Wine, through its launchers."""

import os
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.stream.rig import wait_for

TIMEOUT_S = 180
KEPT_VARIABLES = ("HOME", "LC_ALL", "PATH", "USER", "WINEDEBUG", "WINEDLLOVERRIDES", "WINEPREFIX")
LEFT_BY_A_GIS = dict.fromkeys(("GDAL_DATA", "PROJ_DATA", "PROJ_LIB", "PYTHONHOME", "PYTHONPATH"), r"C:\OSGeo4W")


class Window:
    """A program that is running. Under Wine its streams must be pipes."""

    def __init__(self, process):
        self.process, self.said = process, ""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.said += line

    def wait_for(self, condition, what):
        def check():
            assert self.process.poll() is None, self.said
            return condition()

        return wait_for(check, what)

    def wait(self):
        code = self.process.wait(TIMEOUT_S)
        self._reader.join(TIMEOUT_S)
        return code

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)


class Laptop:
    def __init__(self, unzipped, scratch):
        (self.program,) = unzipped.iterdir()
        self.home, self._prefix = unzipped.parent, Path(os.environ["WINEPREFIX"])
        self._opened = scratch / "opened"
        self._opened.touch()
        browser = scratch / "xdg-open"  # Wine hands it whatever Windows would open in a browser
        browser.write_text(f'#!/bin/sh\necho "$1" >> "{self._opened}"\n', encoding="utf-8")
        browser.chmod(0o755)
        self._variables = {name: os.environ[name] for name in KEPT_VARIABLES} | LEFT_BY_A_GIS
        self._variables["PATH"] = f"{scratch}:{os.environ['PATH']}"

    @property
    def opened_in_browser(self):
        return self._opened.read_text(encoding="utf-8").split()

    def insert(self, drive, folder):
        (link := self._prefix / "dosdevices" / drive).unlink(missing_ok=True)
        link.symlink_to(folder)

    def path(self, path):
        """As Windows writes it."""
        drive, root = ("C:", self._prefix / "drive_c") if self._prefix in path.parents else ("Z:", "/")
        return "\\".join([drive, *path.relative_to(root).parts])

    def _command(self, program, arguments):
        words = [self.path(word) if isinstance(word, Path) else str(word) for word in arguments]
        shell = ["cmd", "/c", "call"] if program.endswith(".cmd") else []
        return ["wine", *shell, self.path(self.program / program), *words]

    def _options(self):
        text = {"encoding": "utf-8", "errors": "replace"}
        return {"env": self._variables, "cwd": self.home, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **text}

    def run(self, *arguments):
        """A command, which must succeed."""
        command = self._command("cocoascout.cmd", arguments)
        done = subprocess.run(command, stderr=subprocess.PIPE, timeout=TIMEOUT_S, **self._options())
        assert done.returncode == 0, done.stderr
        return done

    @contextmanager
    def started(self, program, *arguments):
        options = {"stderr": subprocess.STDOUT, "start_new_session": True, **self._options()}
        process = subprocess.Popen(self._command(program, arguments), **options)
        window = Window(process)
        try:
            yield window
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(window.said)  # noqa: T201 (pytest shows it if the test fails)

    @contextmanager
    def holding_open(self, path):
        """As Excel would."""
        code = "import sys; file = open(sys.argv[1], 'rb'); print('held', flush=True); sys.stdin.read()"
        with self.started("python/python.exe", "-c", code, path) as window:
            window.wait_for(lambda: "held" in window.said, "for the file to be opened")
            yield
            window.process.stdin.close()
            assert window.wait() == 0
