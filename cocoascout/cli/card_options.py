"""The options shared by every command that reads a card."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from cocoascout.cli.console import EXISTING_FILE
from cocoascout.missions.options import CardOptions

NUMBERS = (
    ("--focal-35mm", "focal_35mm", "MM", "The lens's 35 mm equivalent focal length, if the files lack it."),
    ("--hfov", "hfov_deg", "DEGREES", "Or the field of view along the picture's long side."),
    (
        "--clock-offset",
        "clock_offset_s",
        "SECONDS",
        "The flight log's clock minus the camera's. Usually found unaided.",
    ),
    ("--video-start", "video_start_s", "SECONDS", "When the video starts, from the log's first position. Likewise."),
)


def card_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command's function the argument `card_options`. Put it below `click.command`."""

    @functools.wraps(command)
    def gather(*arguments: Any, camera_file: Path | None, **values: Any) -> None:
        options = CardOptions(**{f.name: values.pop(f.name) for f in fields(CardOptions) if f.name in values})
        command(*arguments, card_options=options.with_camera_file(camera_file) if camera_file else options, **values)

    for flag, name, unit, text in reversed(NUMBERS):
        click.option(flag, name, type=float, metavar=unit, help=text)(gather)
    click.option("--camera", "camera_file", type=EXISTING_FILE, help="A TOML file that describes the lens.")(gather)
    return gather
