"""Sends many rows in several requests, and keeps every result that has been paid for."""

import re
import secrets
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm

from ._client import Client
from ._errors import BadRowsError, HushknnError, ServerError

REQUEST_BYTES = 4 << 20  # a quarter of the server's limit, since a character may take four bytes

Encoder = Callable[[int, int], tuple[bytes, int]]


def _new_key() -> str:
    return secrets.token_hex(16)


@dataclass
class Part:
    """The rows of one request."""

    start: int
    stop: int
    body: bytes
    key: str = field(default_factory=_new_key)  # makes a write safe to repeat
    results: list[Any] = field(default_factory=list)  # of its first rows

    @property
    def left(self) -> int:
        return self.stop - self.start - len(self.results)


class Job:
    """The requests of one call. If it fails, the caller keeps it, so that the same call can go on where it stopped."""

    def __init__(self, purpose: object, encode: Encoder, rows: int, part_rows: int) -> None:
        """Purpose is all that the results depend on, beside the rows."""
        self._purpose = purpose
        self._encode = encode
        self.parts = [
            part for start in range(0, rows, part_rows) for part in self._split(start, min(rows, start + part_rows))
        ]

    def _split(self, start: int, stop: int) -> Iterator[Part]:
        body, size = self._encode(start, stop)
        if size <= REQUEST_BYTES or stop - start == 1:
            yield Part(start=start, stop=stop, body=body)
            return
        middle = (start + stop) // 2
        yield from self._split(start, middle)
        yield from self._split(middle, stop)

    def take_over(self, earlier: "Job | None") -> bool:
        """Takes the results of a job that failed, and reports that it did, if that was for the very same rows."""
        if earlier is None or earlier._purpose != self._purpose:
            return False
        if [part.body for part in earlier.parts] != [part.body for part in self.parts]:
            return False
        self.parts = earlier.parts
        return True

    def renew_keys(self) -> None:
        """Lets the unfinished parts count as new writes."""
        for part in self.parts:
            if part.left:
                part.key = _new_key()

    @property
    def left(self) -> int:
        return sum(part.left for part in self.parts)

    def results(self) -> list[Any]:
        return [result for part in self.parts for result in part.results]

    def positions(self) -> list[int]:
        """Returns the rows that have results."""
        return [i for part in self.parts for i in range(part.start, part.stop - part.left)]

    def check(self, client: Client, send: Callable[[bytes], object], in_flight: int) -> None:
        """Passes each body to send, which takes no results."""

        def check_part(part: Part) -> int:
            client.retry(lambda: send(part.body))
            return 0

        self._each(client, check_part, in_flight, progress=False)

    def run(self, client: Client, ask: Callable[[bytes, str], Any], in_flight: int, progress: bool | None) -> None:
        """Passes each body and its key to ask, which returns a result for each row."""

        def attempt(part: Part) -> None:
            body = self._encode(part.stop - part.left, part.stop)[0] if part.results else part.body
            try:
                results = ask(body, part.key)
            except HushknnError as error:
                part.results.extend(error._results[:part.left])
                raise
            if len(results) != part.left:
                raise ServerError(f"the server gave {len(results)} results for {part.left} rows")
            part.results.extend(results)

        def run_part(part: Part) -> int:
            rows = part.left
            client.retry(lambda: attempt(part))
            return rows

        self._each(client, run_part, in_flight, progress)

    def _each(self, client: Client, work: Callable[[Part], int], in_flight: int, progress: bool | None) -> None:
        """Works on the unfinished parts. After a failure or an interrupt it starts no more, but waits for those in
        flight, which are being paid for. A second interrupt gives those up too.
        """
        failures: list[BaseException] = []

        def guarded(part: Part) -> int:
            if client.stopping.is_set():
                return 0
            try:
                return work(part)
            except BaseException as error:
                failures.append(_placed(error, part))
                client.stopping.set()
                return 0

        pool = ThreadPoolExecutor(in_flight, thread_name_prefix="hushknn")
        try:
            with pool, _bar(self.left, progress) as bar:
                try:
                    for done in as_completed([pool.submit(guarded, part) for part in self.parts if part.left]):
                        bar.update(done.result())
                except BaseException:
                    client.stopping.set()
                    raise
        except BaseException:
            client.abandoned.set()
            pool.shutdown()
            raise
        if failures:
            raise failures[0]


def _bar(rows: int, progress: bool | None) -> Any:
    """Unless told, it shows only to a person, and only once a second has passed."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    shown = watched if progress is None else progress
    return tqdm(total=rows, unit=" rows", disable=not shown, delay=0 if progress else 1, leave=False)


def _placed(error: BaseException, part: Part) -> BaseException:
    """Makes an error count rows as the caller does: from 0, and across the requests."""
    if isinstance(error, BadRowsError):
        def place(match: re.Match[str]) -> str:
            return f"the row at position {part.start + int(match[1]) - 1}"

        error.args = (re.sub(r"^(?:the body, row|query) (\d+)", place, str(error)),)
    return error
