"""A federation as a fitted scikit-learn estimator."""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from ._cells import Floats, as_frame, spell_one
from ._client import Client
from ._errors import BadRequestError, HushknnError, HushknnWarning, ServerError, SimulationError
from ._job import REQUEST_BYTES, Job
from ._labels import distinct_labels, typed_classes
from ._queries import MATRIX, Queries, fold
from ._results import Results
from ._token import FilePath

Self = TypeVar("Self", bound="_Federated")

DEFAULT_URL = "http://127.0.0.1:4080"
IN_FLIGHT = 8
PART_ROWS = 4096


class _Federated(BaseEstimator):  # type: ignore[misc]
    _regress: ClassVar[bool]
    _described: tuple[str, dict[str, Any]] | None = None  # a URL, and what /v1/federation said there
    _unfinished: Job | None = None  # the last call that failed
    _ended = False  # its simulation has

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token_file: FilePath | None = None,
        no_token: bool = False,
        ca: FilePath | None = None,
        wait: float = 30.0,
        progress: bool | None = None,
    ) -> None:
        self.url = url
        self.token_file = token_file
        self.no_token = no_token
        self.ca = ca
        self.wait = wait
        self.progress = progress

    def fit(self: Self, X: Any = None, y: Any = None, **ignored: Any) -> Self:
        """Learns nothing and sends nothing: the rows are the sites'. It is here for scikit-learn's tools."""
        return self

    def answers(self, X: Any) -> pd.DataFrame:
        """Returns all that the federation says of each row, for the price of one query a row.

        The columns are prediction and, where the federation gives them, probability_CLASS, clamped and sites.
        """
        index, results = self._ask(X)
        return self._frame(index, results)

    def afford(self, queries: int) -> None:
        """Raises BudgetError unless the budget and the token's quota cover so many queries now. It costs nothing."""
        self._client().get("/v1/afford", queries=queries)

    def status(self) -> dict[str, Any]:
        """Returns /v1/status: the sites, why any is missing, and what each has left."""
        return dict(self._client().get("/v1/status"))

    @property
    def budget_left(self) -> float:
        """The most rows that the sites' budgets and the token's quota cover now, or infinity."""
        status = self.status()
        limits = [status["left"], status.get("token", {}).get("left", -1)]
        return min((left for left in limits if left >= 0), default=math.inf)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The federation's columns, in the order that an array must have them."""
        if "columns" not in self._schema:
            raise AttributeError("this federation holds vectors, whose dimensions have no names")
        return np.array([column["name"] for column in self._schema["columns"]], dtype=object)

    @property
    def n_features_in_(self) -> int:
        return int(self._schema.get("dimensions") or len(self._schema["columns"]))

    def _client(self) -> Client:
        if self._ended:
            raise SimulationError("this model's simulation has stopped; use it inside the with block, or before stop()")
        # Until the server has answered once, silence more likely means a wrong address than an outage.
        seen = self._described is not None
        return Client(self.url, self.token_file, self.no_token, self.ca, self.wait if seen else 0)

    @property
    def _description(self) -> dict[str, Any]:
        described = self._described
        if described is None or described[0] != self.url:
            description = self._client().get("/v1/federation")
            if not isinstance(description, dict) or "federation" not in description:
                raise ServerError(f"{self.url} describes no federation; check the address")
            if description["federation"]["schema"].get("regress", False) != self._regress:
                right = "FederatedClassifier" if self._regress else "FederatedRegressor"
                raise BadRequestError(f"this federation needs a {right}")
            described = (self.url, description)
            self._described = described
        return described[1]

    @property
    def _schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = self._description["federation"]["schema"]
        return schema

    def _ask(self, X: Any) -> tuple[pd.Index, Results]:
        """Returns the rows' index and results."""
        queries = Queries(X, self._schema)
        rows = len(queries.index)
        tag = self._description["schema_tag"]
        part_rows = max(1, min(PART_ROWS, self._description["max_rows"], REQUEST_BYTES // (16 * queries.width)))
        job = Job((self.url, tag), queries.encode, rows, part_rows)
        if job.take_over(self._unfinished):
            self._unfinished = None
        try:
            self._run(job, tag)
        except BaseException as error:
            if job.left < rows:
                self._unfinished = job
            if isinstance(error, HushknnError):
                self._explain(error, job, queries.index)
            raise
        results = Results(job.results())
        clamped = np.count_nonzero(_clamped(results))
        if clamped:
            message = f"{clamped} of the rows had numbers beyond the federation's range, which counted as at its edge"
            warnings.warn(message, HushknnWarning, stacklevel=3)
        return queries.index, results

    def _run(self, job: Job, tag: str) -> None:
        client = self._client()

        def check(body: bytes) -> None:
            client.send("/v1/classify", {"schema_tag": tag, "dry_run": "true"}, body, MATRIX, repeatable=True)

        def ask(body: bytes, key: str) -> Any:
            return client.send("/v1/classify", {"schema_tag": tag}, body, MATRIX, repeatable=False)["results"]

        # The server refuses one request whole. Of several, the first must not be paid for if the last would fail.
        if len(job.parts) > 1 and job.left:
            client.get("/v1/afford", queries=job.left)
            job.check(client, check, IN_FLIGHT)
        job.run(client, ask, IN_FLIGHT, self.progress)

    def _explain(self, error: HushknnError, job: Job, index: pd.Index) -> None:
        """Adds the answers so far to an error, and forgets a description that it shows to be out of date."""
        positions = job.positions()
        if positions:
            error.answers = self._frame(index[positions], Results(job.results()))
            kept = f"{len(positions)} of the {len(index)} rows were answered, and are in this error's answers"
            error.args = (f"{error}. {kept}",)
        if error.code in ("schema_changed", "too_large"):
            self._described = None

    def _frame(self, index: pd.Index, results: Results) -> pd.DataFrame:
        columns = self._columns(results)
        if results.have("clamped"):
            columns["clamped"] = _clamped(results)
        if results.have("sites"):
            columns["sites"] = results.take(lambda result: tuple(result["sites"]), object)
        return pd.DataFrame(columns, index=index)

    def _columns(self, results: Results) -> dict[str, Any]:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The tags as scikit-learn took them before 1.6."""
        return {"allow_nan": True, "X_types": ["2darray", "sparse", "categorical", "string"]}

    def __dir__(self) -> Iterable[str]:
        """Leaves out the properties, which ask the server. scikit-learn reads all that is listed to show a model."""
        return [name for name in object.__dir__(self) if not isinstance(getattr(type(self), name, None), property)]

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the rows of a call that failed."""
        return {name: value for name, value in super().__getstate__().items() if name != "_unfinished"}


class FederatedClassifier(ClassifierMixin, _Federated):  # type: ignore[misc]
    """A federation that predicts a class. It is already fitted, and each row that it is asked about costs one query.

    Rows are a DataFrame with the federation's columns among its own, or an array with those of feature_names_in_.
    Only the features are sent. Give them in the sites' units, neither scaled nor encoded. A time without a zone is
    in UTC.

    A call with a bad cell, or with more rows than are left, costs nothing. If one fails or is interrupted part of the
    way, repeating it on the same model asks only for the rest. scikit-learn's tools can make many calls:
    permutation_importance costs len(X) * (1 + n_repeats * X.shape[1]), so drop the columns that are not features, and
    try that figure with afford first.

    url: where 'master serve' or 'slave serve --http' listens.
    token_file: a file with the token. The default is $HUSHKNN_TOKEN, or else on loopback the user's private token,
        once the server has proved that it holds it or shown a trusted certificate. No model or pickle holds a token.
    no_token: send none, and trust whichever program listens there.
    ca: a PEM file of the authorities to trust, in place of the system's.
    wait: the longest outage, in seconds, across which a request is tried again. That is done only once the server has
        answered this model, and never to a request that may have been charged for.
    progress: whether to show a bar. By default one shows in a terminal or a notebook, after a second.
    labels: some labels, to give classes_ their type and spelling. Fit takes them from y. Without either, classes that
        all look like numbers, or like booleans, are such.

    Redirects are not followed, and https_proxy only tunnels TLS.
    """

    _regress = False
    _fitted_labels: Sequence[Any] = ()

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token_file: FilePath | None = None,
        no_token: bool = False,
        ca: FilePath | None = None,
        wait: float = 30.0,
        progress: bool | None = None,
        labels: Sequence[Any] | None = None,
    ) -> None:
        super().__init__(url, token_file=token_file, no_token=no_token, ca=ca, wait=wait, progress=progress)
        self.labels = labels

    def fit(self, X: Any = None, y: Any = None, **ignored: Any) -> "FederatedClassifier":
        """Sends nothing, and learns only the type and spelling of the labels: the rows are the sites'."""
        if y is not None:
            self._fitted_labels = distinct_labels(y)
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, sorted as scikit-learn sorts them, which is the order of predict_proba's columns."""
        return np.sort(self._classes())

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns a class for each row. To get its probabilities too at no more cost, use answers."""
        _, results = self._ask(X)
        return self._predictions(results, self._classes())

    def predict_proba(self, X: Any) -> Floats:
        """Returns each class's share of the votes. The federation file needs output = "probabilities" for this."""
        if not self._has_probabilities:
            raise BadRequestError('this federation gives only classes; its file needs output = "probabilities"')
        _, results = self._ask(X)
        return self._probabilities(results)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy, whatever the type of y."""
        _check_labels(X, y)
        labels = distinct_labels(y)
        classes = typed_classes(self._schema["classes"], labels)
        by_value = {label: i for i, label in enumerate(classes.tolist())}
        by_name = {fold(name): i for i, name in enumerate(self._schema["classes"])}  # y may spell a class in two ways
        places = {label: by_value.get(label, by_name.get(fold(spell_one(label)), -1)) for label in labels}
        if all(place < 0 for place in places.values()):
            raise BadRequestError(f"no label in y is one of the federation's classes, {self._schema['classes'][:12]}")
        _, results = self._ask(X)
        known = [places.get(label, -1) for label in np.asarray(y, dtype=object).ravel()]
        predicted = self._predictions(results, np.arange(len(classes)))
        return float(accuracy_score(known, predicted, sample_weight=sample_weight))

    @property
    def _has_probabilities(self) -> bool:
        return bool(self._description["federation"]["output"] == "probabilities")

    def _classes(self) -> NDArray[Any]:
        """Returns the classes in the federation's order."""
        labels = self._fitted_labels if self.labels is None else distinct_labels(self.labels)
        return typed_classes(self._schema["classes"], labels)

    def _predictions(self, results: Results, classes: NDArray[Any]) -> NDArray[Any]:
        places = {name: i for i, name in enumerate(self._schema["classes"])}
        return np.asarray(classes[results.take(lambda result: places[result["prediction"]], np.intp)])

    def _probabilities(self, results: Results) -> Floats:
        names = [self._schema["classes"][i] for i in np.argsort(self._classes())]
        row = np.dtype((np.float64, (len(names),)))
        return results.take(lambda result: [result["probabilities"][name] for name in names], row)

    def _columns(self, results: Results) -> dict[str, Any]:
        columns = {"prediction": self._predictions(results, self._classes())}
        if self._has_probabilities:
            for label, shares in zip(self.classes_, self._probabilities(results).T):
                columns[f"probability_{label}"] = shares
        return columns


class FederatedRegressor(RegressorMixin, _Federated):  # type: ignore[misc]
    """A federation that predicts a quantity. See FederatedClassifier for the rest."""

    _regress = True

    def predict(self, X: Any) -> Floats:
        """Returns the mean label of each row's neighbours."""
        _, results = self._ask(X)
        return _quantities(results)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns R²."""
        _check_labels(X, y)
        return float(r2_score(np.asarray(y, dtype=np.float64), self.predict(X), sample_weight=sample_weight))

    def _columns(self, results: Results) -> dict[str, Any]:
        return {"prediction": _quantities(results)}


def _quantities(results: Results) -> Floats:
    return results.take(lambda result: result["prediction"], np.float64)


def _clamped(results: Results) -> NDArray[Any]:
    return results.take(lambda result: result.get("clamped", 0), np.int64)


def _check_labels(X: Any, y: Any) -> None:
    """Refuses, before the predictions are paid for, labels that they could not be scored against."""
    labels = np.asarray(y, dtype=object)
    if labels.size != len(as_frame(X)) or pd.isna(labels).any():
        raise BadRequestError("y needs one label for each row, and none may be missing")
