"""Vault against 'vault serve'."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hushknn
import numpy as np
import pandas as pd
import pytest
from hushknn import Vault

from support import Relay, Request, failure, lose_reply, patients, run, serving

ROWS = patients(80).assign(patient=[f"P{i}" for i in range(80)])
QUERIES = patients(6, seed=1).set_axis(list("abcdef"))
POINTS = np.random.default_rng(0).normal(size=(50, 6))
FILES = ("--key=vault.key", "--store=store")


@contextlib.contextmanager
def served(folder: Path, *build: str, serve: tuple[str, ...] = ()) -> Iterator[Vault]:
    run(folder, "vault", "keygen", FILES[0])
    run(folder, "vault", "build", *FILES, *build)
    with serving(folder, "vault", "serve", *FILES, "--http=127.0.0.1:0", *serve) as (url, _):
        yield Vault(url)


@pytest.fixture
def table(tmp_path: Path) -> Iterator[Vault]:
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    with served(tmp_path, "--id=patient", "--label=risk", "rows.csv") as vault:
        yield vault


@pytest.fixture
def vectors(tmp_path: Path) -> Iterator[Vault]:
    np.save(tmp_path / "points.npy", POINTS)
    with served(tmp_path, "points.npy") as vault:
        yield vault


def test_answers_are_those_of_the_commands(table: Vault, tmp_path: Path) -> None:
    def printed(command: str) -> pd.DataFrame:
        text = run(tmp_path, "vault", command, *FILES, "--id=name", "-k3", "queries.csv")
        return pd.read_csv(io.StringIO(text), float_precision="round_trip")

    QUERIES.to_csv(tmp_path / "queries.csv", index_label="name")
    found = table.search(QUERIES, k=3, columns=["ward"])
    assert found[["query", "rank", "id", "distance"]].to_dict() == printed("search").to_dict()
    stored = ROWS.set_index("patient").loc[found["id"]]
    assert found["ward"].tolist() == stored["ward"].tolist() and found["label"].tolist() == stored["risk"].tolist()
    assert table.predict(QUERIES, k=3).tolist() == printed("classify")["prediction"].tolist()


def test_filters(table: Vault) -> None:
    cases: list[tuple[Any, pd.Series]] = [
        ("age>=70", ROWS["age"] >= 70),
        (["age<40", "ward!=general"], (ROWS["age"] < 40) & (ROWS["ward"] != "general")),
        ({"ward": 'icu, "west"', "smoker": True}, (ROWS["ward"] == 'icu, "west"') & ROWS["smoker"]),
        ({"patient": ["P1", "P2", "1..9"]}, ROWS["patient"].isin(["P1", "P2"])),
        ({"age": slice(30, 50)}, ROWS["age"].between(30, 50)),
        ({"admitted": slice(pd.Timestamp("2022-06-01"), None)}, ROWS["admitted"] >= "2022-06-01"),
        ({"bmi": None}, ROWS["bmi"].isna()),
    ]
    for where, wanted in cases:
        assert 0 < wanted.sum() < len(ROWS)
        assert set(table.search(QUERIES[:1], k=100, where=where)["id"]) == set(ROWS["patient"][wanted]), where
    nothing = table.search(QUERIES, where={"ward": "general,Zürich"}, columns=["age"])
    assert nothing.empty and list(nothing.columns) == ["query", "rank", "id", "distance", "label", "age"]
    for where in ({"ward": []}, {"colour": "red"}, "age", {"age": slice("0.", "5")}):
        with pytest.raises(hushknn.BadRequestError):
            table.search(QUERIES, where=where)


def test_add_get_replace_and_delete(table: Vault) -> None:
    new = QUERIES.assign(patient=[f"N{i}" for i in range(6)], distance="=far\naway")
    assert table.add(new).tolist() == new["patient"].tolist()
    found = table.search(new, k=1, columns=["distance"])
    assert found["id"].tolist() == new["patient"].tolist() and (found["distance"] == 0).all()
    assert (found["distance_cell"] == "=far\naway").all()
    assert float(table.get(["N1"]).loc["N1", "bmi"]) == new.loc["b", "bmi"]

    with pytest.raises(hushknn.BadRowsError, match="N0"):
        table.add(new)
    table.add(new.assign(age=33), replace=True)
    assert table.get("N0")["age"].tolist() == ["33"]

    assert table.delete(["N0", "N1"]) == 2
    assert table.delete(where={"patient": ["N2", "N3"]}) == 2
    assert table.info()["rows"] == len(ROWS) + 2
    with pytest.raises(hushknn.UnknownIDError):
        table.get(["N0"])
    with pytest.raises(hushknn.BadRequestError):
        table.delete(where={})


def test_vectors_keep_every_digit(vectors: Vault) -> None:
    found = vectors.search(POINTS[7], k=5)
    assert found["id"].tolist() == np.argsort(((POINTS - POINTS[7]) ** 2).sum(axis=1))[:5].tolist()
    for more in (POINTS[:3] / 3, (POINTS[:3] / 7).astype(np.float32)):
        ids = vectors.add(more)
        assert (np.stack(vectors.get(ids)["vector"].tolist()) == more).all()
    assert vectors.add(pd.DataFrame({"text": ["x", "y"], "embedding": list(POINTS[:2] * 2)})).tolist() == [56, 57]
    assert vectors.search(POINTS[:1], k=1, where={"text": "y"})["id"].tolist() == [57]
    with pytest.raises(hushknn.BadRowsError):
        vectors.add(POINTS * np.nan)


def test_a_write_is_made_once_whatever_becomes_of_its_reply(
    vectors: Vault, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("hushknn._job.REQUEST_BYTES", 200)
    with Relay(vectors.url) as relay:
        relayed = Vault(relay.url, token_file=run(tmp_path, "vault", "token", "--path"))
        relay.faults = [lose_reply, Request.forward, Request.forward, lambda _: failure(500, "vault_failed")]
        with pytest.raises(hushknn.ServerError, match="first 2 of the 4 rows"):
            relayed.add(POINTS[:4] + 1)
        assert relayed.add(POINTS[:4] + 1).tolist() == [50, 51, 52, 53]
        relay.faults = [lose_reply]
        assert relayed.delete([50]) == 1
    assert vectors.info()["rows"] == 53


def test_a_stored_column_beside_a_vectors_own_is_kept_in_any_case(vectors: Vault) -> None:
    vectors.add(pd.DataFrame({"text": ["x"], "embedding": list(POINTS[:1])}))
    ids = vectors.add(pd.DataFrame(POINTS[:1]).assign(Text="y"))
    assert vectors.get(ids)["text"].tolist() == ["y"]


@pytest.fixture
def by_row(vectors: Vault, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[tuple[Vault, Relay]]:
    """The vault of vectors through a relay, a row to a write."""
    monkeypatch.setattr("hushknn._job.REQUEST_BYTES", 200)
    with Relay(vectors.url) as relay:
        yield Vault(relay.url, token_file=run(tmp_path, "vault", "token", "--path"), wait=0), relay


def test_a_repeat_after_an_unknown_outcome_adds_only_the_rest(by_row: tuple[Vault, Relay]) -> None:
    vault, relay = by_row
    relay.faults = [Request.forward, Request.forward, lambda _: failure(409, "outcome_unknown")]
    with pytest.raises(hushknn.OutcomeUnknownError):
        vault.add(POINTS[:4] + 1)
    spent = relay.requests[-1].headers["Idempotency-Key"]
    relay.requests.clear()
    assert vault.add(POINTS[:4] + 1).tolist() == [50, 51, 52, 53]
    assert spent not in [request.headers.get("Idempotency-Key") for request in relay.requests]


def test_a_repeat_does_not_pass_over_rows_that_were_deleted_meanwhile(by_row: tuple[Vault, Relay]) -> None:
    vault, relay = by_row
    relay.faults = [Request.forward, lose_reply]
    with pytest.raises(hushknn.UnavailableError):
        vault.add(POINTS[:4] + 1)
    vault.delete([50, 51])
    with pytest.raises(hushknn.OutcomeUnknownError, match="deleted"):
        vault.add(POINTS[:4] + 1)
    assert len(vault.get(vault.add(POINTS[:4] + 1))) == 4
    assert vault.info()["rows"] == 54


def test_a_refused_add_can_be_repeated_once_its_id_is_free(table: Vault) -> None:
    with pytest.raises(hushknn.BadRowsError):
        table.add(ROWS[:2])
    table.delete(["P0", "P1"])
    assert table.add(ROWS[:2]).tolist() == ["P0", "P1"]


def test_a_server_that_is_read_only(tmp_path: Path) -> None:
    np.save(tmp_path / "points.npy", POINTS)
    with served(tmp_path, "points.npy", serve=("--read-only",)) as vault, pytest.raises(hushknn.AccessError):
        vault.add(POINTS)
