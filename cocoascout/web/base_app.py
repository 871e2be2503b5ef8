"""What every page needs: the guard, safe headers, the reader's language, shared scripts and error pages."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from babel.dates import format_date, format_datetime
from babel.numbers import format_decimal
from flask import Flask, Request, Response, jsonify, make_response, render_template, request
from werkzeug.exceptions import HTTPException

from cocoascout.core.days import day_of
from cocoascout.core.errors import UserError, explain
from cocoascout.core.i18n import LANGUAGES, Message, _, catalogue, language, speaking
from cocoascout.mapping.map_page import leaflet_css, leaflet_js
from cocoascout.web.access import Access, check_request
from cocoascout.web.page_words import in_page_words

MAX_REQUEST_BYTES = 60_000_000
LOCALES = {"en": "en_GB", "fr": "fr"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
SCRIPT = "text/javascript"


class TranslatedFlask(Flask):
    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        asked = Request(environ, shallow=True)
        chosen = asked.cookies.get("cocoascout_language", "")
        with speaking(chosen if chosen in LANGUAGES else asked.accept_languages.best_match(LANGUAGES, "en")):
            return super().wsgi_app(environ, start_response)


def create_base_app(access: Access) -> Flask:
    """An app with no page of its own yet."""
    app = TranslatedFlask("cocoascout.web")
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.jinja_env.globals.update(_=_, language=language)
    app.jinja_env.filters.update(number=number, day=day, moment=moment)
    app.jinja_env.finalize = lambda value: in_page_words(value) if isinstance(value, Message) else value
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.before_request(lambda: check_request(access))
    app.after_request(_protect)
    app.register_error_handler(Exception, lambda error: _failure(app, error))
    app.add_url_rule("/catalogue.js", "catalogue", lambda: Response(_catalogue_js(language()), mimetype=SCRIPT))
    app.add_url_rule("/leaflet.js", "leaflet_js", lambda: Response(leaflet_js(), mimetype=SCRIPT))
    app.add_url_rule("/leaflet.css", "leaflet_css", lambda: Response(leaflet_css(), mimetype="text/css"))
    return app


def number(value: float, digits: int = 0) -> str:
    return format_decimal(value, f"#,##0.{'0' * digits}", LOCALES[language()])


def day(when: float | str) -> str:
    return format_date(day_of(when), "medium", LOCALES[language()])


def moment(unix_s: float) -> str:
    """On this computer's clock."""
    return format_datetime(datetime.fromtimestamp(unix_s), "d MMM y, HH:mm", locale=LOCALES[language()])


def _protect(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    if request.path.endswith(".js") and response.status_code == 200:
        response.mimetype = SCRIPT  # the Windows registry often says text/plain, which browsers refuse to run
    return response


@cache
def _catalogue_js(code: str) -> str:
    return f"export default {json.dumps(catalogue(code))};"


def _failure(app: Flask, error: Exception) -> Any:
    if isinstance(error, HTTPException):
        status = error.code or 500
        usual = {
            404: _("There is nothing at this address. It may have been deleted."),
            413: _("That file is over {limit} MB. Is it the right one?", limit=MAX_REQUEST_BYTES // 10**6),
        }
        is_ours = "description" in vars(error) and status in (401, 403, 409)
        text = str(error.description) if is_ours else usual.get(status, _("The request was not understood."))
    elif message := explain(error):
        status, text = 400 if isinstance(error, UserError) else 507, in_page_words(message)
    else:
        app.logger.error("%s %s failed", request.method, request.path, exc_info=error)
        status, text = 500, _("cocoascout met a fault of its own. Its window gives the details: please report them.")
    if "text/html" in request.headers.get("Accept", ""):
        return make_response(render_template("error.html", text=text), status)
    return jsonify(error=text), status
