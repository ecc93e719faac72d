"""The estimators give the commands' answers, and suit scikit-learn's tools."""

import io
import pickle
from inspect import getmembers
from pathlib import Path
from typing import Any

import hushknn
import numpy as np
import pandas as pd
import pytest
from hushknn import FederatedClassifier, FederatedRegressor
from hushknn._labels import typed_classes
from sklearn import base, inspection, metrics, model_selection, neighbors, pipeline, preprocessing
from sklearn.utils.validation import check_is_fitted

from support import Relay, patients, run, split

ROWS = patients(60, seed=1)
X = ROWS.drop(columns="risk")
y = ROWS["risk"]


def test_answers_are_those_of_the_command(model: FederatedClassifier, tmp_path: Path) -> None:
    X.to_csv(tmp_path / "x.csv", index=False)
    printed = run(tmp_path, "master", "classify", "--server", model.url, "--token-file", model.token_file, "x.csv")
    want = pd.read_csv(io.StringIO(printed), float_precision="round_trip")
    assert want["probability_high"].nunique() == 4
    assert model.answers(X).to_dict() == want.to_dict()
    assert model.predict(X).tolist() == want["prediction"].tolist()
    assert (model.predict_proba(X) == want[["probability_high", "probability_low"]].to_numpy()).all()
    assert model.score(X, y) == (want["prediction"] == y).mean()
    assert model.classes_.tolist() == ["high", "low"]
    assert model.feature_names_in_.tolist() == list(X.columns)
    assert model.n_features_in_ == 5


FORMS: dict[str, Any] = {
    "other order, case and columns": ROWS.iloc[:, ::-1].rename(columns=str.upper).assign(note=[[1]] * len(X)),
    "repeated index": X.set_axis([7] * len(X)),
    "nullable": X.convert_dtypes(),
    "categorical": X.astype("category"),
    "objects": X.astype(object),
    "strings": X.astype(str),
    "another zone": X.assign(admitted=X["admitted"].dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")),
    "booleans as numbers": X.astype({"smoker": float}),
    "array": X.to_numpy(),
    "records": X.to_records(index=False),
    "lists": X.to_numpy().tolist(),
    "dicts": X.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_rows_gets_the_same_answers(model: FederatedClassifier, form: str) -> None:
    assert (model.predict_proba(FORMS[form]) == model.predict_proba(X)).all()


def test_arrow_columns(model: FederatedClassifier) -> None:
    pytest.importorskip("pyarrow")
    pytest.importorskip("pandas", minversion="2")
    assert (model.predict_proba(X.convert_dtypes(dtype_backend="pyarrow")) == model.predict_proba(X)).all()


def test_every_spelling_of_a_missing_value_is_one(model: FederatedClassifier) -> None:
    gaps = dict.fromkeys(["bmi", "admitted", "smoker", "ward"])
    want = model.predict_proba(X.assign(**dict.fromkeys(gaps, "")))
    for missing in (None, np.nan, pd.NA, pd.NaT):
        assert (model.predict_proba(X.assign(**dict.fromkeys(gaps, missing))) == want).all()


def test_days(model: FederatedClassifier) -> None:
    days = X["admitted"].dt.normalize()
    want = model.predict_proba(X.assign(admitted=days.dt.strftime("%d %b %Y")))
    for admitted in (days, days.dt.date, days.dt.to_period("D")):
        assert (model.predict_proba(X.assign(admitted=admitted)) == want).all()


def test_no_rows(model: FederatedClassifier) -> None:
    assert model.predict(X[:0]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 2)


def test_only_features_are_sent(relayed: FederatedClassifier, relay: Relay) -> None:
    relayed.predict(X.assign(name="Nobody"))
    sent = b"".join(request.body for request in relay.requests)
    assert b"general" in sent and b"Nobody" not in sent


@pytest.mark.parametrize("rows, words", [
    (X.drop(columns="bmi"), "lack 'bmi'"),
    (pd.concat([X, X["age"]], axis=1), "'age' twice"),
    (ROWS.to_numpy(), "6 columns and no names"),
    (X.iloc[0], r"X.iloc\[\[i\]\]"),
    ([{"age": 1}, {"aeg": 2}], "every row needs every column"),
    (X.assign(ward=[["a"]] * len(X)), "holds a list"),
    (X.assign(age=np.inf), 'position 0, column "age"'),
    (X.assign(admitted=3), "is not a date"),
])
def test_bad_rows_are_refused(model: FederatedClassifier, rows: Any, words: str) -> None:
    with pytest.raises(hushknn.BadRowsError, match=words):
        model.predict(rows)


def test_clamped_numbers_are_reported(model: FederatedClassifier) -> None:
    with pytest.warns(hushknn.HushknnWarning, match="1 of the rows"):
        assert model.answers(X[:2].assign(age=[50, 100_000]))["clamped"].tolist() == [0, 1]


def test_scikit_learns_tools(model: FederatedClassifier) -> None:
    check_is_fitted(model)
    assert base.is_classifier(model)
    auc = metrics.roc_auc_score(y == "low", model.predict_proba(X)[:, 1])
    assert auc > 0.8
    assert metrics.get_scorer("roc_auc")(model, X, y) == auc
    assert metrics.RocCurveDisplay.from_estimator(model, X, y).roc_auc == pytest.approx(auc)
    assert model_selection.cross_val_score(model, X, y, cv=2).mean() == pytest.approx(model.score(X, y))
    shares = model_selection.cross_val_predict(model, X, y, cv=2, method="predict_proba")
    assert (shares == model.predict_proba(X)).all()
    steps = pipeline.make_pipeline(preprocessing.FunctionTransformer(), base.clone(model))
    assert steps.fit(X, y).score(X, y) == model.score(X, y)


def test_permutation_importance_costs_what_the_docstring_says(model: FederatedClassifier) -> None:
    before = model.budget_left
    found = inspection.permutation_importance(model, X, y, n_repeats=2, random_state=0)
    assert X.columns[found.importances_mean.argmax()] == "age"
    assert before - model.budget_left == len(X) * (1 + 2 * X.shape[1])


def test_a_score_counts_every_spelling_of_a_class(model: FederatedClassifier) -> None:
    mixed = [label.upper() if i % 2 else label for i, label in enumerate(y)]
    assert model.score(X, mixed) == model.score(X, y)


def test_labels_that_cannot_be_scored_cost_nothing(model: FederatedClassifier) -> None:
    before = model.budget_left
    for labels in (y[1:], y == "high", y.mask(y.index == 0)):
        with pytest.raises(hushknn.BadRequestError):
            model.score(X, labels)
    assert model.budget_left == before


def test_copies_work_and_hold_no_token(model: FederatedClassifier, monkeypatch: pytest.MonkeyPatch) -> None:
    token = Path(str(model.token_file)).read_text()
    monkeypatch.setenv("HUSHKNN_TOKEN", token)
    original = FederatedClassifier(model.url)
    want = original.predict(X)
    assert token not in repr(original) + repr(vars(original)) + original._repr_html_()
    assert token.encode() not in pickle.dumps(original)
    for copy in (base.clone(original), pickle.loads(pickle.dumps(original))):
        assert (copy.predict(X) == want).all()


def test_nothing_is_sent_until_it_is_needed(relayed: FederatedClassifier, relay: Relay) -> None:
    copy = base.clone(relayed).fit(X, y)
    check_is_fitted(copy)
    assert "predict" in dict(getmembers(copy)) and "url" in repr(copy)
    assert relay.requests == []


def test_the_wrong_estimator_is_refused(model: FederatedClassifier) -> None:
    with pytest.raises(hushknn.BadRequestError, match="needs a FederatedClassifier"):
        FederatedRegressor(model.url, token_file=model.token_file).predict(X)


@pytest.mark.parametrize("classes, labels, want", [
    (["0", "1"], [], [0, 1]),
    (["1.0", "2.0"], [], [1, 2]),
    (["-1", "9007199254740993"], [], [-1, 9007199254740993]),
    (["-1", "9223372036854775809"], [], [-1, 9223372036854775809]),
    (["0.5", "1"], [], [0.5, 1.0]),
    (["FALSE", "TRUE"], [], [False, True]),
    (["no", "yes"], [], ["no", "yes"]),
    (["01", "02"], [], ["01", "02"]),
    (["01", "02"], [2], [1, 2]),
    (["01", "1"], [1], ["01", "1"]),
    (["0", "1"], ["1"], ["0", "1"]),
    (["0", "1"], [True], [False, True]),
    (["False", "True"], [0, 1], [0, 1]),
    (["high", "low"], ["High"], ["High", "low"]),
    (["high", "low"], [0, 1], ["high", "low"]),
])
def test_classes_are_typed_like_the_labels(classes: list[str], labels: list[Any], want: list[Any]) -> None:
    assert repr(typed_classes(classes, labels).tolist()) == repr(want)


def test_classes_follow_scikit_learns_order_whatever_their_type() -> None:
    random = np.random.default_rng(2)
    points = random.normal(size=(200, 4)).astype(np.float32)
    labels = np.array([2, 10, -1])[points[:, :3].argmax(axis=1)]
    rows = pd.DataFrame(points[:150]).assign(y=labels[:150])
    with hushknn.simulate(split(rows), label="y", protocol="topk", scale="none", k=5) as model:
        for kind in (int, str):
            typed = labels.astype(kind)
            peer = neighbors.KNeighborsClassifier(5).fit(points[:150], typed[:150])
            assert model.score(points[:150], typed[:150]) > 0.8
            assert model.fit(points, typed).classes_.tolist() == peer.classes_.tolist()
            assert (model.predict_proba(points[150:]) == peer.predict_proba(points[150:])).all()


def test_regression_loses_no_digit() -> None:
    """Each row differs from some other only in the last digit of one cell, and is its own nearest neighbour."""
    steps = np.arange(36)
    rows = pd.DataFrame({
        "x": 0.1 + steps % 2 * np.spacing(0.1),
        "code": pd.Categorical(2**62 + steps // 2 % 3),
        "moment": pd.to_datetime(1_700_000_000_000 + steps // 6 % 3, unit="ms", utc=True),
        "stay": pd.to_timedelta(10**9 + steps // 18, unit="ns"),
        "y": np.sqrt(steps + 2),
    })
    with hushknn.simulate([rows], label="y", regress=True, protocol="topk", scale="none", k=1) as model:
        assert base.is_regressor(model)
        for queries in (rows, rows.astype({"code": "Int64"}), rows.astype(object)):
            assert model.predict(queries).tolist() == rows["y"].tolist()
        assert model.score(rows, rows["y"]) == 1
        assert metrics.get_scorer("neg_mean_absolute_error")(model, rows, rows["y"] + 2) == pytest.approx(-2)


def test_a_federation_of_vectors_that_gives_only_classes() -> None:
    points = np.random.default_rng(3).normal(size=(60, 8))
    rows = pd.DataFrame({"embedding": list(points), "up": points[:, 0] > 0})
    with hushknn.simulate([rows], label="up", protocol="topk", output="class", k=1) as model:
        assert model.n_features_in_ == 8 and not hasattr(model, "feature_names_in_")
        for queries in (points, rows, pd.DataFrame(points).assign(up=1)):
            assert repr(model.predict(queries).tolist()) == repr(rows["up"].tolist())
        with pytest.raises(hushknn.BadRequestError, match='output = "probabilities"'):
            model.predict_proba(points)
        with pytest.raises(hushknn.BadRowsError, match="vectors of 8"):
            model.predict(points[:, 1:])
