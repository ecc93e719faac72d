"""Large inputs, and what failures cost. The sites' own count of the budget is the measure."""

import json
import pickle
import signal
import threading

import hushknn
import numpy as np
import pytest
from hushknn import FederatedClassifier
from hushknn._results import decode

from support import Relay, Reply, Request, failure, lose_reply, patients, split

X = patients(35, seed=2).set_axis(range(100, 135))


def test_many_rows_are_split_and_keep_their_order(
    model: FederatedClassifier, capsys: pytest.CaptureFixture[str]
) -> None:
    want = model.predict(X)
    picks = np.random.default_rng(0).integers(0, len(X), 9000)
    before = model.budget_left
    watched = FederatedClassifier(model.url, token_file=model.token_file, progress=True)
    assert (watched.predict(X.iloc[picks]) == want[picks]).all()
    assert before - model.budget_left == 9000
    assert "/9000" in capsys.readouterr().err


def test_long_texts_are_split_further(model: FederatedClassifier) -> None:
    assert (model.predict(X.assign(ward="x" * 600_000)) == model.predict(X.assign(ward="x"))).all()


def test_a_bad_cell_in_the_last_request_costs_nothing(relayed: FederatedClassifier) -> None:
    before = relayed.budget_left
    with pytest.raises(hushknn.BadRowsError, match='position 34, column "age"'):
        relayed.predict(X.assign(age=[*X["age"][:-1], "old"]))
    assert relayed.budget_left == before


def test_rows_beyond_the_budget_cost_nothing() -> None:
    with hushknn.simulate(split(patients(90)), label="risk", budget=50) as model:
        for rows in (51, 500):
            with pytest.raises(hushknn.BudgetError):
                model.predict(patients(rows))
        assert model.budget_left == 50
        model.predict(X)
        model.afford(15)
        with pytest.raises(hushknn.BudgetError) as caught:
            model.predict(X)
        assert model.budget_left == 15
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.code == "budget" and 0 < error.retry_after <= 86400 and error.answers is None


def test_a_refusal_that_cost_nothing_is_tried_again(relayed: FederatedClassifier, relay: Relay) -> None:
    want = relayed.predict(X)
    before = relayed.budget_left
    relay.faults = [Request.forward, lambda _: failure(503, "busy"), lambda _: failure(503, "missing_site")]
    assert (relayed.predict(X) == want).all()
    assert before - relayed.budget_left == len(X)


def test_an_outage_ends_the_call_in_time(relayed: FederatedClassifier, relay: Relay) -> None:
    relay.faults = [lambda _: failure(503, "missing_site")] * 100
    with pytest.raises(hushknn.MissingSiteError):
        relayed.set_params(wait=0.05).predict(X)
    assert len(relay.faults) > 90


def test_results_that_come_with_a_failure_are_not_asked_for_again(relayed: FederatedClassifier, relay: Relay) -> None:
    def fail_after_four(request: Request) -> Reply:
        request.body = request.body[:-6 * 5 * 8]
        return failure(503, "unavailable", json.loads(request.forward().body)["results"])

    want = relayed.answers(X[:10])
    before = relayed.budget_left
    relay.faults = [fail_after_four]
    assert relayed.answers(X[:10]).equals(want)
    assert before - relayed.budget_left == 10


@pytest.mark.parametrize("reply, error", [
    (None, hushknn.OutcomeUnknownError),
    (Reply(504, b"<html>"), hushknn.OutcomeUnknownError),
    (failure(503, "unavailable", lost=10), hushknn.OutcomeUnknownError),
    (failure(429, "budget"), hushknn.BudgetError),
    (failure(429, "quota"), hushknn.QuotaError),
    (failure(409, "schema_changed"), hushknn.SchemaChangedError),
    (failure(500, "federation_failed"), hushknn.ServerError),
    (Reply(200, b'{"results": []}'), hushknn.ServerError),
])
def test_other_failures_stop_the_call_and_repeating_it_asks_for_the_rest(
    relayed: FederatedClassifier, relay: Relay, reply: Reply | None, error: type[hushknn.HushknnError]
) -> None:
    want = relayed.answers(X)
    before = relayed.budget_left
    relay.faults = [Request.forward, Request.forward, lambda _: reply]
    with pytest.raises(error, match="20 of the 35 rows") as caught:
        relayed.predict(X)
    assert want[:20].equals(caught.value.answers)
    assert before - relayed.budget_left == 20
    assert max(request.body for request in relay.requests) not in pickle.dumps(relayed)
    assert relayed.answers(X).equals(want)
    assert before - relayed.budget_left == 35
    relayed.predict(X)
    assert before - relayed.budget_left == 70


def test_other_rows_do_not_get_a_failed_calls_answers(relayed: FederatedClassifier, relay: Relay) -> None:
    other = X.assign(age=110 - X["age"])
    want = relayed.predict(other)
    relay.faults = [Request.forward, lose_reply]
    with pytest.raises(hushknn.OutcomeUnknownError):
        relayed.predict(X)
    assert (relayed.predict(other) == want).all()


def test_an_interrupt_keeps_the_answers_in_flight(relayed: FederatedClassifier, relay: Relay) -> None:
    interrupted = threading.Event()

    def on_interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    def interrupt(request: Request) -> Reply:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        interrupted.wait()
        return request.forward()

    before = relayed.budget_left
    relay.faults = [Request.forward, interrupt]
    earlier = signal.signal(signal.SIGINT, on_interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            relayed.predict(X)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert 20 <= before - relayed.budget_left < 35
    relayed.predict(X)
    assert before - relayed.budget_left == 35


@pytest.mark.parametrize("results", [
    [{"prediction": "a"}, {"prediction": "b"}, {"prediction": "a"}],
    [{"prediction": '},{"prediction":'}, {"prediction": "},{", "probabilities": {"prediction": 1}}] * 2,
    [{"prediction": 1}, {"clamped": 1, "prediction": 2}, {"prediction": 1}],
])
def test_results_decode_as_json_does(results: list[object]) -> None:
    assert decode(json.dumps({"results": results}, separators=(",", ":")).encode() + b"\n") == {"results": results}
