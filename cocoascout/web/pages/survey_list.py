"""The list of surveys, the trash, and the way in for a phone."""

from flask import Blueprint, Response, abort, current_app, render_template, request

from cocoascout.core.i18n import _
from cocoascout.web.access import is_at_this_computer
from cocoascout.web.pages.common import address, done, idle_entry_at, library, states_of
from cocoascout.web.server import link, network_addresses

pages = Blueprint("survey_list", __name__)


@pages.get("/")
def surveys() -> str:
    entries, faults = library().surveys.entries()
    trashed = len(library().trash.entries()[0])
    return render_template(
        "surveys.html", rows=states_of(entries), faults=faults, trashed=trashed, offers_phone=is_at_this_computer()
    )


@pages.post("/surveys/<entry_id>/delete")
def delete(entry_id: str) -> Response:
    entry = idle_entry_at(entry_id)
    library().trash.take(entry)
    return done(_("{name} is in the trash.", name=entry.name), "/")


@pages.get("/trash")
def trash() -> str:
    return render_template("trash.html", entries=library().trash.entries()[0])


@pages.post("/trash/<entry_id>/restore")
def restore(entry_id: str) -> Response:
    entry = library().trash.find(entry_id) or abort(404)
    library().surveys.take(entry)
    return done(go=address(entry))


@pages.post("/trash/<entry_id>/erase")
def erase(entry_id: str) -> Response:
    library().erase(entry_id)
    return done()


@pages.get("/phone")
def phone() -> str:
    return render_template("phone.html", links=_links(), token=current_app.config["ACCESS"].token)


@pages.get("/phone/<int:index>.png")
def qr_code(index: int) -> Response:
    import cv2

    links = _links()
    code = cv2.QRCodeEncoder.create().encode(links[index] if index < len(links) else abort(404))
    return Response(cv2.imencode(".png", code)[1].tobytes(), mimetype="image/png")


def _links() -> list[str]:
    access = current_app.config["ACCESS"]
    return [link(host, int(request.environ["SERVER_PORT"]), access.token) for host in network_addresses(access.host)]
