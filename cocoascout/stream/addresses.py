"""Where video and telemetry come from. Only known kinds are let through, and a password goes no further than FFmpeg."""

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote

from cocoascout.core.codes import new_code
from cocoascout.core.errors import UserError

MAX_LENGTH = 2000
HOST = r"(?P<host>[A-Za-z0-9][\w-]{0,62}(?:\.[\w-]{1,63})*|\[[0-9A-Fa-f:]+\])"
URL = re.compile(
    rf"(?P<scheme>rtsps?|rtmps?|udp)://(?:(?P<login>[^?]*)@)?{HOST}(?::(?P<port>\d{{1,5}}))?(?P<rest>[/?]\S*)?",
    re.IGNORECASE,
)
SOCKET = re.compile(rf"(?P<kind>udpin|udpout|udp|tcpout|tcp):(?://)?{HOST}:(?P<port>\d{{1,5}})")
SERIAL = re.compile(r"(?:serial:(?://)?)?(?P<device>/dev/[\w./-]+|(?i:COM)\d+)(?:[,:](?P<baud>[1-9]\d{2,6}))?")
SOCKET_KINDS = {"udp": "udpin", "tcpout": "tcp"}
USUAL_BAUD = 57600
MAX_PORT, RTMP_PORT = 65535, 1935
KEY_LENGTH = 10
SECRET_PARAMETER = re.compile(r"\b(pass\w*|pwd|token|key|secret|auth)=[^&/;]*", re.IGNORECASE)


@dataclass(frozen=True)
class VideoAddress:
    location: str = field(repr=False)
    shown: str
    """Without the login, and without the path, where some cameras and servers take their password."""
    scheme: str
    host: str = ""
    port: int = 0
    key: str = field(default="", repr=False)
    """Given only for a stream that is pushed to this computer. `location` is then what to type into the app."""

    @property
    def is_file(self) -> bool:
        return self.scheme == "file"

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.strip()
        if len(text) < MAX_LENGTH and (url := URL.fullmatch(text)) and int(url["port"] or 0) <= MAX_PORT:
            scheme, server = url["scheme"].lower(), url["host"] + (f":{url['port']}" if url["port"] else "")
            login = quote(url["login"], safe="%:") + "@" if url["login"] else ""
            return cls(
                f"{scheme}://{login}{server}{url['rest'] or ''}",
                f"{scheme}://{server}",
                scheme,
                url["host"],
                int(url["port"] or 0),
            )
        if "://" not in text and len(text) < MAX_LENGTH and _is_file(path := Path(text)):
            return cls(str(path.resolve()), path.name, "file")
        raise UserError(
            "The video is neither a file nor a known kind of address. Write rtsp://HOST:PORT/PATH, rtmp://HOST/PATH or "
            "udp://HOST:PORT. In a password, write ? as %3F."
        )

    @classmethod
    def to_listen_on(cls, text: str, key: str | None = None) -> Self:
        """From [rtmp://]ADDRESS[:PORT][/live/KEY]. With no key there or given, a new one is made."""
        text = text.strip()
        url = URL.fullmatch(text if "://" in text else f"rtmp://{text}") if len(text) < MAX_LENGTH else None
        port = int(url["port"] or RTMP_PORT) if url else 0
        if not (url and url["scheme"].lower() == "rtmp" and _is_one_address(url["host"]) and 0 < port <= MAX_PORT):
            raise UserError("Give this computer's own address on the phone's network, such as 192.168.43.20.")
        last_part = (url["rest"] or "").strip("/").rpartition("/")[2]
        key = (last_part if last_part != "live" else "") or key or new_code(KEY_LENGTH)
        if not re.fullmatch(rf"[A-Za-z0-9_-]{{{KEY_LENGTH},100}}", key):
            raise UserError("A stream key needs at least {count} letters or digits.", count=KEY_LENGTH)
        server = f"rtmp://{url['host']}" + (f":{port}" if port != RTMP_PORT else "")
        return cls(f"{server}/live/{key}", server, "rtmp", url["host"], port, key)


def without_password(typed: str) -> str:
    """An address as it may be offered again in a form. It need not be well formed."""
    return re.sub(r"^((?:\w+://)?+[^:]*):.*@", r"\1@", SECRET_PARAMETER.sub(r"\1=", typed))


@dataclass(frozen=True)
class MavlinkAddress:
    kind: str
    """udpin, udpout, tcp or serial."""
    place: str
    """A host or a device."""
    number: int
    """A port or a baud rate."""

    def __str__(self) -> str:
        return f"{self.place},{self.number}" if self.kind == "serial" else f"{self.kind}:{self.place}:{self.number}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if (found := SOCKET.fullmatch(text.strip())) and 0 < int(found["port"]) <= MAX_PORT:
            return cls(SOCKET_KINDS.get(found["kind"], found["kind"]), found["host"].strip("[]"), int(found["port"]))
        if (found := SERIAL.fullmatch(text.strip())) and ".." not in text:
            return cls("serial", found["device"], int(found["baud"] or USUAL_BAUD))
        raise UserError(
            "The telemetry address is not understood. Write udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, or a "
            "serial port and its speed, such as COM3,57600 or /dev/ttyUSB0,57600."
        )


def _is_one_address(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host.strip("[]")).is_unspecified
    except ValueError:
        return False


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # its message would repeat the text, which may be a mistyped address with a password
        return False
