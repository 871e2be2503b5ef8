"""The ways in which MAVLink's bytes travel. pymavlink's own openers print, block, and run some paths as programs."""

import socket
from contextlib import suppress
from typing import Protocol

from cocoascout.stream.addresses import MavlinkAddress

WAIT_S = 0.2
CONNECT_S = 2.0
MAX_BYTES = 65535


class Port(Protocol):
    """Any method may raise OSError."""

    def read(self) -> bytes:
        """What has arrived, after a short wait at most."""
        ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def open_port(address: MavlinkAddress) -> Port:
    if address.kind == "serial":
        return _Serial(address)
    return _Tcp(address) if address.kind == "tcp" else _Udp(address)


class _Udp(Port):
    def __init__(self, address: MavlinkAddress) -> None:
        family, kind, *_unused, place = socket.getaddrinfo(address.place, address.number, 0, socket.SOCK_DGRAM)[0]
        self._socket, self._peer = socket.socket(family, kind), None
        self._socket.settimeout(WAIT_S)
        try:
            if address.kind == "udpin":
                self._socket.bind(place)
            else:
                self._socket.connect(place)
        except OSError:
            self.close()
            raise
        self._listens = address.kind == "udpin"

    def read(self) -> bytes:
        # A ConnectionError only reports that an earlier datagram found nobody listening.
        with suppress(TimeoutError, ConnectionError):
            data, self._peer = self._socket.recvfrom(MAX_BYTES)
            return data
        return b""

    def write(self, data: bytes) -> None:
        with suppress(ConnectionError):
            if not self._listens:
                self._socket.send(data)
            elif self._peer:
                self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()


class _Tcp(Port):
    def __init__(self, address: MavlinkAddress) -> None:
        self._socket = socket.create_connection((address.place, address.number), CONNECT_S)
        self._socket.settimeout(WAIT_S)

    def read(self) -> bytes:
        try:
            data = self._socket.recv(MAX_BYTES)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionResetError
        return data

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()


class _Serial(Port):
    def __init__(self, address: MavlinkAddress) -> None:
        import serial

        self._serial = serial.Serial(address.place, address.number, timeout=WAIT_S, write_timeout=CONNECT_S)

    def read(self) -> bytes:
        return bytes(self._serial.read(self._serial.in_waiting or 1))

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def close(self) -> None:
        self._serial.close()
