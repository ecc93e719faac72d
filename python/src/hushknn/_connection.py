"""Opens connections to a server, and checks who is at the other end before anything private is sent."""

import base64
import functools
import hmac
import http.client
import io
import ipaddress
import os
import secrets
import socket
import ssl
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._errors import AccessError, BadRequestError
from ._token import FilePath, proof

CONNECT_SECONDS = 10.0
STALL_SECONDS = 1.0


@dataclass(frozen=True)
class Address:
    """Where a server is. The prefix is the path beneath which a reverse proxy has put it."""

    secure: bool
    host: str
    port: int
    prefix: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        try:
            parts = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        except ValueError:
            port = None
        if not port or parts.scheme not in ("http", "https") or not parts.hostname or "@" in url or parts.query:
            raise BadRequestError("write the server's address as in http://127.0.0.1:4080 or https://knn.example.org")
        if parts.scheme == "http" and not is_loopback(parts.hostname):
            raise BadRequestError(f"{url} would carry the queries and the token in the clear; use https")
        return cls(secure=parts.scheme == "https", host=parts.hostname, port=port, prefix=parts.path.rstrip("/"))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".") == "localhost"


def connect(address: Address, ca: FilePath | None) -> http.client.HTTPConnection:
    """Returns an open connection, which will not reopen by itself. A proxy is used only as a tunnel for TLS."""
    local = is_loopback(address.host)
    if not address.secure:
        connection = http.client.HTTPConnection(address.host, address.port, timeout=CONNECT_SECONDS)
    elif local or "https" not in urllib.request.getproxies() or urllib.request.proxy_bypass(address.host):
        connection = http.client.HTTPSConnection(address.host, address.port, timeout=CONNECT_SECONDS, context=_tls(ca))
    else:
        connection = _through_proxy(address, _tls(ca))
    connection.auto_open = 0
    try:
        connection.connect()
    except ssl.SSLCertVerificationError as error:
        raise AccessError(f"{error.verify_message}; if the server has a private authority, give it as ca") from None
    except ssl.SSLError as error:
        if error.reason != "WRONG_VERSION_NUMBER":
            raise
        raise BadRequestError("the server does not speak TLS; on loopback, use http") from None
    if local and not is_loopback(connection.sock.getpeername()[0]):
        connection.close()
        raise AccessError(f"{address.host} does not lead to this machine")
    return connection


def _through_proxy(address: Address, context: ssl.SSLContext) -> http.client.HTTPConnection:
    url = urllib.request.getproxies()["https"]
    proxy = urllib.parse.urlsplit(url if "://" in url else f"http://{url}")
    if proxy.scheme != "http" or not proxy.hostname:
        raise BadRequestError("https_proxy must be an http:// URL; or name the server in no_proxy")
    headers = {}
    if proxy.username:
        credentials = urllib.parse.unquote_to_bytes(f"{proxy.username}:{proxy.password or ''}")
        headers["Proxy-Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
    connection = http.client.HTTPSConnection(proxy.hostname, proxy.port or 80, timeout=CONNECT_SECONDS, context=context)
    connection.set_tunnel(address.host, address.port, headers)
    return connection


@functools.cache
def _system_tls() -> ssl.SSLContext:
    """Is kept, because the system's authorities are slow to load."""
    return ssl.create_default_context()


def _tls(ca: FilePath | None) -> ssl.SSLContext:
    try:
        return _system_tls() if ca is None else ssl.create_default_context(cafile=os.path.expanduser(ca))
    except OSError as error:
        raise BadRequestError(f"ca must be a PEM file of certificates: {error}") from None


def demand_proof(connection: http.client.HTTPConnection, token: str) -> None:
    """Has the server show that it holds the private token, since any user can take its port while it is down."""
    challenge = secrets.token_hex(16)
    client = _endpoint(connection.sock.getsockname())
    server = _endpoint(connection.sock.getpeername())
    connection.request("GET", "/healthz", headers={"Hushknn-Challenge": challenge})
    with connection.getresponse() as response:
        given = response.getheader("Hushknn-Proof", "")
        if not hmac.compare_digest(given.encode(), proof(token, challenge, client, server).encode()):
            raise AccessError(
                "the server did not show that it holds this user's private token, so nothing was sent to it; "
                "if it has another token, give token_file, and if it is another user's and open, no_token=True; "
                "otherwise it needs https, or some other program has taken its port"
            )
        response.read()


def _endpoint(address: tuple[Any, ...]) -> str:
    host, port = address[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class PatientSocket(io.RawIOBase):
    """Stands in for a connection's socket, and waits for as long as on_stall, called every second, does not raise.

    No fixed timeout would do: large sites may rightly take minutes over a request, and charge for it.
    """

    def __init__(self, sock: socket.socket, on_stall: Callable[[], None]) -> None:
        self._sock = sock
        self._on_stall = on_stall
        sock.settimeout(STALL_SECONDS)

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._patiently(self._sock.send, rest):]

    def readinto(self, buffer: Any) -> int:
        return self._patiently(self._sock.recv_into, buffer)

    def readable(self) -> bool:
        return True

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def close(self) -> None:
        """Leaves the socket to its owner, because http.client closes a connection before it has read a last reply."""

    def _patiently(self, transfer: Callable[[Any], int], buffer: Any) -> int:
        while True:
            try:
                return transfer(buffer)
            except TimeoutError as error:
                if error.errno is not None:  # the system has given up on the connection
                    raise
            self._on_stall()
