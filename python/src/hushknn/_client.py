"""Makes requests, and repeats only those that cannot be charged for twice."""

import contextlib
import http.client
import random
import threading
import time
import urllib.parse
from collections.abc import Callable, Mapping
from typing import Any

from ._connection import Address, PatientSocket, connect, demand_proof, is_loopback
from ._errors import BY_CODE, HushknnError, OutcomeUnknownError, ServerError, UnavailableError
from ._results import decode
from ._token import FilePath, given_token, private_token

PROBE_SECONDS = 5.0  # how often to check on a server that is slow to reply
_BROKEN = (OSError, http.client.HTTPException)
_PROXY_OUTAGES = (502, 503, 504)


class Client:
    """The requests of one call, which several threads may make.

    Each request has a connection of its own. On a kept one, a server that had closed it before the request could not
    be told from one that died after charging for it. Redirects are never followed.
    """

    def __init__(self, url: str, token_file: FilePath | None, no_token: bool, ca: FilePath | None, wait: float) -> None:
        self._address = Address.parse(url)
        self._url = url
        self._token_file = token_file
        self._no_token = no_token
        self._ca = ca
        self._wait = wait
        self.stopping = threading.Event()  # once set, nothing is tried again
        self.abandoned = threading.Event()  # once set, no reply is waited for

    def retry(self, attempt: Callable[[], Any]) -> Any:
        """Repeats an attempt for as long as an outage may last."""
        outage: float | None = None  # when it began
        pause = 0.025
        while True:
            start = time.monotonic()
            try:
                return attempt()
            except UnavailableError as error:
                if outage is None or error._results:
                    # For a missing site, the server has done some of the waiting.
                    outage = start if error.code == "missing_site" and not error._results else time.monotonic()
                if time.monotonic() - outage >= self._wait or self.stopping.wait(random.uniform(pause / 2, pause)):
                    raise
            pause = min(2 * pause, 1.0)

    def get(self, path: str, **parameters: Any) -> Any:
        return self.retry(lambda: self.send(path, parameters, repeatable=True))

    def send(
        self,
        path: str,
        parameters: Mapping[str, Any],
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool,
    ) -> Any:
        """Makes one request, and returns its JSON. Repeatable says that it does no harm if it arrives twice."""
        query = urllib.parse.urlencode(parameters, doseq=True)
        target = self._address.prefix + path + (query and f"?{query}")
        sent = False
        try:
            with contextlib.closing(connect(self._address, self._ca)) as connection, connection.sock:
                headers = {"Accept": "application/json", **(headers or {}), **self._authorize(connection)}
                connection.sock = PatientSocket(connection.sock, self._watcher())
                # A server that refuses a request may hang up before it has all the body, and its reply says why.
                with contextlib.suppress(OSError):
                    connection.request("GET" if body is None else "POST", target, body, headers)
                    sent = True
                with connection.getresponse() as response:
                    reply = response.read()
        except _BROKEN as error:
            if sent and not repeatable:
                raise _lost(f"no reply came from {self._url} ({error})") from error
            raise UnavailableError(f"no reply came from {self._url} ({error}); is the server running there?") from error
        return _parse(response, reply, repeatable)

    def _authorize(self, connection: http.client.HTTPConnection) -> dict[str, str]:
        if self._no_token:
            return {}
        token = given_token(self._token_file)
        if not token and is_loopback(self._address.host):
            token = private_token()
            if token and not self._address.secure:
                demand_proof(connection, token)
        if connection.sock is None:
            raise ConnectionResetError("the server is stopping")
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _watcher(self) -> Callable[[], None]:
        """Returns a function that raises once a reply is no longer worth waiting for."""
        due = time.monotonic() + PROBE_SECONDS

        def watch() -> None:
            nonlocal due
            if self.abandoned.is_set():
                raise ConnectionAbortedError("interrupted")
            if time.monotonic() >= due:
                self._probe()
                due = time.monotonic() + PROBE_SECONDS

        return watch

    def _probe(self) -> None:
        try:
            with contextlib.closing(connect(self._address, self._ca)) as connection:
                connection.request("GET", f"{self._address.prefix}/healthz")
                connection.getresponse().close()
        except TimeoutError:
            raise ConnectionAbortedError("the server has stopped responding") from None
        except _BROKEN:
            pass  # a server that is stopping refuses the probe, and will still reply


def _parse(response: http.client.HTTPResponse, reply: bytes, repeatable: bool) -> Any:
    if response.status == 200 and response.headers.get_content_type() == "text/plain" and reply.strip() == b"ok":
        return None
    try:
        document = decode(reply)
        if response.status == 200:
            return document
        code = str(document["error"]["code"])
        message = str(document["error"]["message"])
    except (ValueError, TypeError, KeyError):
        raise _foreign(response.status, repeatable) from None

    error = BY_CODE.get(code, ServerError)(message)
    if isinstance(error, UnavailableError) and response.getheader("Hushknn-Lost") and not repeatable:
        error = _lost(message)
    if code == "wrong_type":
        error = ServerError("the server is older than this package; upgrade it")
    error.code = code
    error._results = document.get("results", ())
    retry_after = response.getheader("Retry-After", "")
    error.retry_after = int(retry_after) if retry_after.isdecimal() else None
    raise error


def _foreign(status: int, repeatable: bool) -> HushknnError:
    """Returns the error for a reply that is a proxy's, or another program's."""
    problem = f"the server answered {status}, and not as hushknn does"
    if status not in _PROXY_OUTAGES:
        return ServerError(f"{problem}; check its address, and whether it needs https")
    return UnavailableError(problem) if repeatable else _lost(problem)


def _lost(problem: str) -> OutcomeUnknownError:
    return OutcomeUnknownError(f"{problem}; some rows may have been charged for, so they were not sent again")
