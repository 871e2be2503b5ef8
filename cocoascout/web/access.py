"""Who may use the app: this computer alone, or whoever holds the token.

A request is refused if its Host is not this computer, or if its Origin is another site. Only a browser on the computer
itself may list its folders, use one in place or start a live flight.
"""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from flask import Response, abort, make_response, redirect, render_template, request
from werkzeug.wrappers import Response as AnyResponse

from cocoascout.core.codes import kept_code, new_code
from cocoascout.core.errors import UserError
from cocoascout.core.i18n import _

LOOPBACK = "127.0.0.1"
TOKEN_FILE = ".access-code"
TOKEN_LENGTH = 16
TOKEN_COOKIE = "cocoascout_token"


@dataclass(frozen=True)
class Access:
    host: str = LOOPBACK
    token: str | None = None

    def __post_init__(self) -> None:
        if (self.token is not None or self.is_open) and len(self.token or "") < TOKEN_LENGTH:
            raise UserError("A token needs at least {count} characters. Choose a longer one.", count=TOKEN_LENGTH)

    @property
    def is_open(self) -> bool:
        """To a network."""
        return not _is_loopback(self.host)

    @classmethod
    def on(cls, host: str, token: str | None = None, home: Path | None = None) -> Self:
        """An address that is open to a network gets a token. One kept in the home lets phones outlast a restart."""
        if not token and not _is_loopback(host):
            token = kept_code(home / TOKEN_FILE, TOKEN_LENGTH) if home else new_code(TOKEN_LENGTH)
        return cls(host, token or None)


def check_request(access: Access) -> AnyResponse | None:
    """Refuse the request, or answer it in the app's place. None lets it through."""
    if not _is_own_name(request.headers.get("Host", ""), access):
        abort(403, _("This address is not cocoascout's. Open the one that it gave when it started."))
    origin = request.headers.get("Origin")
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if origin not in (None, f"http://{request.host}") or (is_foreign and not is_link):
        abort(403, _("This request came from another site, and was refused."))
    if access.token is None or request.endpoint == "static":
        return None
    if _matches(request.args.get("token", ""), access.token):
        # Onwards without the token, so that it is not left in the address bar.
        response = redirect("/" + request.path.lstrip("/\\"))
        response.set_cookie(TOKEN_COOKIE, access.token, max_age=30 * 86400, httponly=True, samesite="Lax")
        return response
    if _matches(request.cookies.get(TOKEN_COOKIE, ""), access.token):
        return None
    return _ask_for_token()


def is_at_this_computer() -> bool:
    """Whether the browser runs where the server does, and so may be shown its folders."""
    is_relayed = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
    return _is_loopback(request.remote_addr or "") and not is_relayed


def _ask_for_token() -> Response:
    if request.method != "GET":
        abort(401, _("This browser has not been given the access code. Reload the page."))
    return make_response(render_template("token.html", wrong="token" in request.args), 401)


def _matches(given: str, token: str) -> bool:
    return secrets.compare_digest(given.strip().encode(errors="replace"), token.encode())


def _is_own_name(header: str, access: Access) -> bool:
    """Another site can point its own name at this computer, but cannot make a browser send a bare address."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return False
    if access.token is None:
        return _is_loopback(name)
    machine = socket.gethostname().lower()
    return name in ("localhost", access.host.lower(), machine, f"{machine}.local") or _address(name) is not None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" if address is None else address.is_loopback


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
