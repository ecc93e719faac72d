from collections.abc import Iterator
from pathlib import Path

import hushknn
import pytest

from support import Relay, patients, split


@pytest.fixture(autouse=True)
def private_settings(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Keeps the tests away from the user's token and proxies."""
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("HUSHKNN_TOKEN", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def model() -> Iterator[hushknn.FederatedClassifier]:
    """A federation with the default protocol, and a budget by which the tests see what is charged."""
    with hushknn.simulate(split(patients(240)), label="risk", budget=1_000_000) as model:
        yield model


@pytest.fixture
def relay(model: hushknn.FederatedClassifier) -> Iterator[Relay]:
    with Relay(model.url) as relay:
        yield relay


@pytest.fixture
def relayed(
    model: hushknn.FederatedClassifier, relay: Relay, monkeypatch: pytest.MonkeyPatch
) -> hushknn.FederatedClassifier:
    """The same federation through the relay, ten rows and one request at a time."""
    monkeypatch.setattr("hushknn._estimators.PART_ROWS", 10)
    monkeypatch.setattr("hushknn._estimators.IN_FLIGHT", 1)
    return hushknn.FederatedClassifier(relay.url, token_file=model.token_file)
