"""`python start.py zip`. It needs micromamba on PATH and the internet, but not Windows."""

import tempfile
from pathlib import Path

import click

from scripts.windows import archive, contents, dlls, licences, pins, pruning


@click.command()
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=pins.PROJECT / "dist")
@click.option("--pin", is_flag=True, help="First move every pinned version to the newest.")
def build(out: Path, pin: bool) -> None:
    """Build the zip for Windows, and print its path."""
    if pin:
        pins.pin_python()
        pins.pin_libraries()
    with tempfile.TemporaryDirectory() as scratch:
        folder, conda = Path(scratch, f"cocoascout-{pins.project()['version']}"), Path(scratch, "conda")
        contents.add_python(folder, conda)
        contents.add_libraries(folder)
        contents.add_weights(folder)
        contents.add_launchers(folder)
        pruning.prune(folder)
        licences.add_licences(folder, conda)
        if faults := [*dlls.missing(folder), *archive.too_long(folder)]:
            raise click.ClickException("The zip would fail on a clean Windows:\n" + "\n".join(faults))
        click.echo(archive.write(folder, out / f"{folder.name}-windows.zip"))


if __name__ == "__main__":
    build()
