from pathlib import Path

import click

from cocoascout.cli.console import EXISTING, EXISTING_FILE, NEW_FOLDER, progress_bars
from cocoascout.missions.options import CardOptions


@click.command("watch")
@click.argument("url", envvar="COCOASCOUT_VIDEO")
@click.option(
    "--mavlink",
    metavar="ADDRESS",
    help="udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, or a serial port such as COM3,57600. Without it the map "
    "has no position.",
)
@click.option("--listen", is_flag=True, help="Receive a DJI app's RTMP stream. URL is this computer's own address.")
@click.option("--out", type=NEW_FOLDER, required=True, help="The results folder. The recording goes in it too.")
@click.option("--plots", type=EXISTING, help="Plot boundaries: GeoJSON, KML, KMZ, GPX, shapefile or GeoPackage.")
@click.option("--model", default="canopy", metavar="NAME_OR_DIR", help="A built-in model, or a model folder.")
@click.option("--rules", type=EXISTING_FILE, help="A TOML file of removal and cordon distances.")
@click.option("--focal-35mm", type=float, metavar="MM", help="The lens's 35 mm equivalent focal length, if known.")
@click.option("--hfov", type=float, metavar="DEGREES", help="Or the field of view along the picture's long side.")
@click.option("--udp", is_flag=True, help="Receive RTSP over UDP. By default TCP is tried first.")
@click.option("--port", type=click.IntRange(0, 65535), help="The page's port. By default 8642, or any free one.")
@click.option("--no-browser", is_flag=True, help="Do not open the page or the map.")
def command(
    url: str,
    mavlink: str | None,
    listen: bool,
    out: Path,
    plots: Path | None,
    model: str,
    rules: Path | None,
    focal_35mm: float | None,
    hfov: float | None,
    udp: bool,
    port: int | None,
    no_browser: bool,
) -> None:
    """Map a flight live, from its video and telemetry.

    URL is rtsp://[USER:PASSWORD@]HOST:PORT/PATH, rtmp://..., udp://HOST:PORT for RTP or MPEG-TS, or a video file to
    replay in real time. With --listen it is rtmp://ADDRESS[:PORT][/live/KEY]; with no key, a new one is shown.

    To keep a password off the command line, put the URL in COCOASCOUT_VIDEO. Ctrl-C ends the watch and
    writes the results.
    """
    from cocoascout.cli.watching import run_watch
    from cocoascout.stream.watch import Watch, WatchSettings

    lens = CardOptions(focal_35mm=focal_35mm, hfov_deg=hfov)
    with progress_bars() as progress:
        settings = WatchSettings(url, mavlink, udp=udp, plots=plots, rules=rules, model=model, lens=lens, listen=listen)
        watch = Watch(settings, progress)
    run_watch(watch, out, port=port, browser=not no_browser, typed_url=url)
