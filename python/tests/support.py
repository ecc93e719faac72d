"""Made-up rows, real servers, and a relay that can break the way to one."""

import contextlib
import http.client
import http.server
import json
import subprocess
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def patients(count: int, seed: int = 0) -> pd.DataFrame:
    """Returns rows whose risk goes mostly by their age."""
    random = np.random.default_rng(seed)
    age = random.integers(20, 90, count)
    return pd.DataFrame({
        "age": age,
        "bmi": np.where(random.random(count) < 0.1, np.nan, random.normal(26, 4, count)),
        "admitted": pd.to_datetime(random.integers(1_600_000_000, 1_700_000_000, count), unit="s"),
        "smoker": random.random(count) < 0.3,
        "ward": random.choice(["general", 'icu, "west"', "Zürich"], count),
        "risk": np.where(age + random.normal(0, 4, count) > 55, "high", "low"),
    })


def split(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows[site::3] for site in range(3)]


def run(folder: Path, *command: Any) -> str:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextlib.contextmanager
def serving(folder: Path, *command: str) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """Runs a server, and gives its URL."""
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            yield next(entry["url"] for entry in map(json.loads, process.stderr) if "url" in entry), process
        finally:
            process.kill()


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


def failure(status: int, code: str, results: Any = (), lost: int = 0) -> Reply:
    body = {"error": {"code": code, "message": "it went wrong"}, "results": results}
    return Reply(status, json.dumps(body).encode(), {"Hushknn-Lost": str(lost)} if lost else {})


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    body: bytes
    upstream: str

    def forward(self) -> Reply:
        self.headers.pop("Content-Length", None)
        with contextlib.closing(http.client.HTTPConnection(self.upstream)) as connection:
            connection.request("POST" if self.body else "GET", self.path, self.body or None, self.headers)
            response = connection.getresponse()
            return Reply(response.status, response.read(), {"Content-Type": response.getheader("Content-Type", "")})


Fault = Callable[[Request], Reply | None]


def lose_reply(request: Request) -> None:
    request.forward()


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests on. Each POST but a dry run takes the next of the faults, which hangs up by returning None."""

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = url.removeprefix("http://")
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults: list[Fault] = []
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *exception: Any) -> None:
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    server: Relay

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, dict(self.headers), body, self.server.upstream)
        self.server.requests.append(request)
        faulty = body and "dry_run" not in self.path and self.server.faults
        reply = self.server.faults.pop(0)(request) if faulty else request.forward()
        if reply is None:
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def log_message(self, *arguments: Any) -> None:
        pass
