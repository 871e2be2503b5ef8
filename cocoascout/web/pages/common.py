"""What pages share: the app's stores, the survey in the address, and what a form sent."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from flask import Response, abort, current_app, jsonify, redirect, request, send_file

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import language
from cocoascout.core.numbers import parse_number
from cocoascout.readers.sheet_dates import parse_day
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.totals import Totals
from cocoascout.web.district import changing_in_district
from cocoascout.web.job_queue import Queue
from cocoascout.web.learnt_models import LearntModels
from cocoascout.web.library import Library, SavedSurvey, new_folder
from cocoascout.web.open_survey import OpenSurvey, folder_of, open_survey, totals_of
from cocoascout.web.survey_state import SurveyState
from cocoascout.web.uploads import safe_path

MAIN_SUFFIXES = (".toml", ".shp")
"""Of several files sent together, the one that names the others."""
ONE_FILE_PAGE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"


def library() -> Library:
    return Library(current_app.config["HOME"])


def queue() -> Queue:
    return Queue(library().home)


def models() -> LearntModels:
    return LearntModels(library().home)


def entry_at(entry_id: str) -> SavedSurvey:
    return library().surveys.find(entry_id) or abort(404)


def states_of(entries: Sequence[SavedSurvey]) -> list[SurveyState]:
    jobs, watched = queue().latest(), current_app.config["CURRENT_WATCH"].results
    return [SurveyState(entry, jobs.get(entry.id), is_watched=entry.results == watched) for entry in entries]


def state_at(entry_id: str) -> SurveyState:
    return states_of([entry_at(entry_id)])[0]


def idle_entry_at(entry_id: str) -> SavedSurvey:
    """For changes that must not happen under a job or a live flight."""
    if (state := state_at(entry_id)).is_busy:
        raise UserError("This survey is being processed. Wait for it to end, or cancel it.")
    return state.entry


def survey_at(entry_id: str) -> OpenSurvey:
    """A page of a survey that has no results yet leads to its progress."""
    entry = entry_at(entry_id)
    return open_survey(entry) or abort(redirect(address(entry)))


def folder_at(entry_id: str) -> ResultsFolder:
    """To change it."""
    folder = folder_of(entry_at(entry_id))
    if not folder.has_results:
        raise UserError("This survey has no results yet.")
    return folder


def changing_at(entry_id: str) -> AbstractContextManager[ResultsFolder]:
    """For verdicts and orders, on which all flights over the same ground must agree."""
    return changing_in_district(library(), folder_at(entry_id))


def finished() -> list[tuple[SavedSurvey, Totals]]:
    """The surveys that have results, newest first."""
    return [(entry, totals) for entry in library().surveys.entries()[0] if (totals := totals_of(entry))]


def address(entry: SavedSurvey, page: str = "") -> str:
    return f"/surveys/{entry.id}/{page}"


def done(say: str = "", go: str = "", *, is_warning: bool = False) -> Response:
    """The answer to a form: the page to open next, or else the same again, and what to say there."""
    return jsonify(say=say, go=go, is_warning=is_warning)


def typed_number(field: str) -> float | None:
    """With a decimal comma or point. None if it was left empty."""
    text = request.form.get(field, "").strip()
    if (value := parse_number(text)) is None and text:
        raise UserError('"{value}" is not a number. Write it like 24 or 24.5, with no unit.', value=text[:40])
    return value


def typed_count(field: str) -> int | None:
    text = request.form.get(field, "").strip()
    if text and not (text.isdecimal() and len(text) < 10):
        raise UserError('"{value}" is not a whole number. Write digits only.', value=text[:40])
    return int(text) if text else None


def typed_list(field: str) -> list[str]:
    return [part.strip() for part in request.form.get(field, "").split(";") if part.strip()]


def typed_day(field: str) -> str | None:
    try:
        return parse_day(text).isoformat() if (text := request.form.get(field, "").strip()) else None
    except ValueError:
        abort(400)  # the browser's own field gives a date or nothing


@contextmanager
def sent(field: str) -> Iterator[Path | None]:
    """A form's file, on disk for the length of the block, with those that go with it, such as a shapefile's."""
    files = {
        safe_path(file.filename).rpartition("/")[2]: file for file in request.files.getlist(field) if file.filename
    }
    leading = [name for suffix in MAIN_SUFFIXES for name in files if name.lower().endswith(suffix)]
    main = leading[:1] or list(files)
    if len(main) > 1:
        raise UserError("Choose one file, or all the parts of one shapefile.")
    with tempfile.TemporaryDirectory(prefix=".sent-", dir=library().home, ignore_cleanup_errors=True) as folder:
        for name, file in files.items():
            file.save(Path(folder, name))
        yield Path(folder, main[0]) if main else None


def keep(entry: SavedSurvey, path: Path) -> str:
    """Copy what `sent` gave into an entry, and return the setting that names it."""
    folder = shutil.copytree(path.parent, new_folder(entry.folder / "given"), dirs_exist_ok=True)
    return (folder / path.name).relative_to(entry.folder).as_posix()


def download(path: Path, prefix: str = "") -> Response:
    """From memory: on Windows, a file that is being sent could not be replaced by the next verdict."""
    return attachment(path.read_bytes() if path.is_file() else abort(404), f"{prefix} {path.name}")


def attachment(content: bytes, name: str) -> Response:
    name = safe_path(name.replace("/", "-").replace("\\", "-")[-100:]).strip()
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


def printable(page: bytes) -> Response:
    """A sheet that the library made. It may run no script."""
    fitting = b"<style>@media screen and (max-width: 480px) { html { zoom: 0.42 } }</style>"
    return Response(page + fitting, headers={"Content-Security-Policy": ONE_FILE_PAGE})


def framed_map(page: bytes) -> Response:
    """A one-file map, under the app's header and in its language. Its scripts are kept apart from the app."""
    fitting = (
        f"<style>header {{ display: none }}</style><script>Page.language = '{language()}'; Page.refresh()</script>"
    )
    policy = f"{ONE_FILE_PAGE}; script-src 'unsafe-inline'; sandbox allow-scripts"
    return Response(page + fitting.encode(), headers={"Content-Security-Policy": policy})
