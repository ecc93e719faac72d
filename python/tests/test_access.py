"""The token is found as the commands find it, and goes to nobody else."""

import contextlib
import select
import signal
import socket
import socketserver
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hushknn
import pytest
from hushknn import FederatedClassifier

from support import Relay, Reply, patients, run, serving

X = patients(5)


def master(folder: Path, *flags: str) -> Any:
    """Runs a master whose one site never comes."""
    if not (folder / "federation.toml").exists():
        patients(60).to_csv(folder / "rows.csv", index=False)
        run(folder, "master", "keygen", "--key=master.key")
        site = run(folder, "slave", "keygen", "--key=site.key")
        init = ["--address=127.0.0.1:0", f"--site=north={site}", "--sample=rows.csv", "--label=risk", "--protocol=topk"]
        (folder / "federation.toml").write_text(run(folder, "master", "init", "--key=master.key", *init))
    files = ["--federation=federation.toml", "--key=master.key"]
    listen = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0"]
    return serving(folder, "master", "serve", *files, *listen, "--wait=10ms", *flags)


def test_the_private_token(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with master(tmp_path) as (url, _):
        for spelling in (url, url.replace("http://127.0.0.1", "localhost")):
            assert FederatedClassifier(spelling).classes_.tolist() == ["high", "low"]
        with pytest.raises(hushknn.MissingSiteError, match="north"):
            FederatedClassifier(url, wait=0).predict(X)
        with pytest.raises(hushknn.AccessError, match="missing or wrong"):
            FederatedClassifier(url, no_token=True).status()

        # A program on another port gets nothing, although it passes the challenge on.
        with Relay(url) as relay, pytest.raises(hushknn.AccessError, match="did not show"):
            FederatedClassifier(relay.url).predict(X)
        assert [(r.path, r.body, r.headers.get("Authorization")) for r in relay.requests] == [("/healthz", b"", None)]

        Path(run(tmp_path, "master", "token", "--path")).chmod(0o644)
        with pytest.raises(hushknn.AccessError, match="chmod 600"):
            FederatedClassifier(url).status()
        monkeypatch.setenv("HUSHKNN_TOKEN", "two words, and too long")
        with pytest.raises(hushknn.AccessError, match="HUSHKNN_TOKEN holds no token"):
            FederatedClassifier(url).status()


def test_a_named_tokens_quota_bounds_the_budget(tmp_path: Path) -> None:
    (tmp_path / "token").write_text(run(tmp_path, "master", "token", "--tokens=tokens", "--add=analyst", "--quota=3"))
    with master(tmp_path, "--tokens=tokens") as (url, _):
        model = FederatedClassifier(url, token_file=tmp_path / "token")
        assert model.status()["token"]["left"] == 3 and model.budget_left <= 3
        with pytest.raises(hushknn.QuotaError):
            model.predict(X)


def test_a_restart_is_waited_for_once_the_server_has_been_seen(tmp_path: Path) -> None:
    with master(tmp_path) as (url, _):
        model = FederatedClassifier(url)
        assert model.n_features_in_ == 5
    with pytest.raises(hushknn.UnavailableError, match="is the server running"):
        FederatedClassifier(url, wait=3600).status()
    statuses = []
    waiting = threading.Thread(target=lambda: statuses.append(model.status()))
    waiting.start()
    with master(tmp_path, f"--http={url.removeprefix('http://')}"):
        waiting.join()
    assert statuses[0]["protocol"] == "topk"


def test_a_frozen_server_is_given_up(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with master(tmp_path, "--no-token") as (url, process):
        model = FederatedClassifier(url)
        assert model.n_features_in_ == 5
        process.send_signal(signal.SIGSTOP)
        for seconds in ("_connection.CONNECT_SECONDS", "_connection.STALL_SECONDS", "_client.PROBE_SECONDS"):
            monkeypatch.setattr(f"hushknn.{seconds}", 0.1)
        with pytest.raises(hushknn.OutcomeUnknownError, match="stopped responding"):
            model.predict(X)


@pytest.mark.parametrize("url", ["http://knn.invalid", "ftp://localhost", "http://me:secret@localhost", "localhost:x"])
def test_unsafe_addresses_are_refused(url: str) -> None:
    with pytest.raises(hushknn.BadRequestError) as caught:
        FederatedClassifier(url).status()
    assert "secret" not in str(caught.value)


def test_redirects_are_not_followed(model: FederatedClassifier, relayed: FederatedClassifier, relay: Relay) -> None:
    with Relay(model.url) as other, pytest.raises(hushknn.ServerError, match="307"):
        relay.faults = [lambda request: Reply(307, headers={"Location": other.url + request.path})]
        relayed.predict(X)
    assert other.requests == []


def test_loopback_takes_no_proxy(model: FederatedClassifier, relay: Relay, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, relay.url)
    model.predict(X)
    assert relay.requests == []


@contextlib.contextmanager
def tunnel(port: int) -> Iterator[tuple[int, bytearray]]:
    """Runs a proxy that takes every CONNECT to one local port. It gives its own port, and all that clients sent it."""
    seen = bytearray()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            while not seen.endswith(b"\r\n\r\n"):
                seen.extend(self.request.recv(1))
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(ConnectionError):
                while True:
                    source = select.select([self.request, server], [], [])[0][0]
                    data = source.recv(1 << 16)
                    if not data:
                        return
                    if source is server:
                        self.request.sendall(data)
                    else:
                        seen.extend(data)
                        server.sendall(data)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield proxy.server_address[1], seen
        finally:
            proxy.shutdown()


def test_tls_and_a_proxy(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    names = ["-subj", "/CN=knn", "-addext", "subjectAltName=DNS:knn.invalid,IP:127.0.0.1"]
    run(tmp_path, "openssl", "req", "-x509", *key, *names, "-out", "cert.pem")
    ca = tmp_path / "cert.pem"
    with master(tmp_path, "--tls-cert=cert.pem", "--tls-key=key.pem") as (url, _):
        assert FederatedClassifier(url, ca=ca).n_features_in_ == 5
        with pytest.raises(hushknn.AccessError, match="private authority"):
            FederatedClassifier(url).status()

        token_file = Path(run(tmp_path, "master", "token", "--path"))
        with tunnel(int(url.rpartition(":")[2])) as (port, seen):
            monkeypatch.setenv("https_proxy", f"http://me:p%40ss@127.0.0.1:{port}")
            assert FederatedClassifier("https://knn.invalid", ca=ca, token_file=token_file).n_features_in_ == 5
            # The private token is for this machine alone.
            with pytest.raises(hushknn.AccessError, match="missing or wrong"):
                FederatedClassifier("https://knn.invalid", ca=ca).status()
        assert seen.startswith(b"CONNECT knn.invalid:443") and b"Basic bWU6cEBzcw==" in seen
        assert token_file.read_bytes().strip() not in seen
