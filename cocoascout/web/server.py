"""Serves an app with waitress, which would listen on every interface if left to itself."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

from flask import Flask
from waitress import create_server, wasyncore

from cocoascout.core.errors import UserError
from cocoascout.web.access import LOOPBACK, Access
from cocoascout.web.base_app import MAX_REQUEST_BYTES

USUAL_PORT = 8642
IN_MEMORY_BYTES = 5_000_000
"""A piece of an upload fits, and so is written once, not first to the system's temporary folder."""


@contextmanager
def serving(app: Flask, access: Access, port: int | None = None) -> Iterator[str]:
    """Answer on background threads inside the block, and give the address to open.

    With no port it takes the usual one, or any free one if that is busy.
    """
    listener = _listen(access.host, port)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    channels: dict[int, object] = {}
    server = create_server(
        app,
        map=channels,
        sockets=[listener],
        threads=8,
        ident="cocoascout",
        recv_bytes=1 << 20,
        inbuf_overflow=IN_MEMORY_BYTES,
        max_request_body_size=2 * MAX_REQUEST_BYTES,
        clear_untrusted_proxy_headers=False,  # the guard reads them to tell that a request was relayed
    )
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield link(access.host, listener.getsockname()[1], access.token)
    finally:
        server.task_dispatcher.shutdown(timeout=2)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(timeout=2)


def link(host: str, port: int, token: str | None) -> str:
    name = LOOPBACK if host == "0.0.0.0" else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/" + (f"?{urlencode({'token': token})}" if token else "")


def network_addresses(host: str) -> list[str]:
    """Where other devices may find a server that listens on `host`. It can miss some."""
    if host != "0.0.0.0":
        return [host]
    try:
        found = socket.gethostbyname_ex(socket.gethostname())[2]
    except OSError:
        return []
    return [address for address in found if not ipaddress.ip_address(address).is_loopback]


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise UserError(
            "Cannot listen on {host}, port {port} ({detail}). Choose another address or port.",
            host=host,
            port=port,
            detail=error.strerror,
        ) from error
