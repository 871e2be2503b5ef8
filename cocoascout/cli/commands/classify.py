from pathlib import Path

import click

from cocoascout.cli.console import NEW_FOLDER, note, print_json, progress_bars
from cocoascout.cli.model_options import metres
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message, _


@click.command("classify")
@click.argument("images", nargs=-1, required=True, type=click.Path())
@click.option("--model", "model_name", default="closeup", metavar="NAME_OR_DIR", help="A built-in model or a folder.")
@click.option("--m-per-px", type=metres, help="The ground that one pixel covers, in metres.")
@click.option("--draw", type=NEW_FOLDER, help="Save each picture here, marked where the evidence lies.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, with the score of each tile.")
def command(images: tuple[str, ...], model_name: str, m_per_px: float | None, draw: Path | None, as_json: bool) -> None:
    """Judge single pictures, or every picture in a folder.

    A high score means diseased. A picture that cannot be judged gets a reason and no score.
    """
    from cocoascout.core.parallel import ordered_map
    from cocoascout.models.base import Opinion
    from cocoascout.models.loading import load_model
    from cocoascout.models.opinions import draw_evidence, opinion_of
    from cocoascout.models.pictures import pictures_in, read_picture

    files = [str(file) for image in images for file in (pictures_in(Path(image)) if Path(image).is_dir() else [image])]
    if not files:
        raise UserError("There are no pictures in {folder}.", folder=images[0])

    def judge(numbered: tuple[int, str]) -> Opinion:
        number, path = numbered[0], Path(numbered[1])
        try:
            rgb = read_picture(path)
        except UserError as error:
            return Opinion("unreadable", None, error.message)
        opinion = opinion_of(model, rgb, m_per_px)
        if draw and not opinion.declined:
            draw.mkdir(parents=True, exist_ok=True)
            draw_evidence(rgb, opinion.tiles, model.manifest.threshold, draw / f"{number}-{path.stem}-evidence.jpg")
        return opinion

    opinions = []
    with progress_bars() as progress:
        model = load_model(model_name, progress)
        if m_per_px is None and model.manifest.m_per_px:
            note(_("Assuming {scale} m per pixel. If that is wrong, give --m-per-px.", scale=model.manifest.m_per_px))
        for opinion in ordered_map(judge, enumerate(files, 1)):
            opinions.append(opinion)
            progress(Message("Judging pictures"), len(opinions), len(files))

    if all(opinion.label == "unreadable" for opinion in opinions):
        raise click.ClickException("\n".join(str(opinion.declined) for opinion in opinions))
    if as_json:
        print_json([{"file": file, **opinion.to_json()} for file, opinion in zip(files, opinions)])
        return
    for file, opinion in zip(files, opinions):
        click.echo(f"{file}\t{opinion.label}\t{opinion.declined or format(opinion.score, '.2f')}")
