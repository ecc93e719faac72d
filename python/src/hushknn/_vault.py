"""A vault behind 'vault serve'."""

import base64
import json
import re
import secrets
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._cells import as_frame, csv_line, spell_frame, spell_one, vector_column
from ._client import Client
from ._errors import BadRequestError, BadRowsError, HushknnError, HushknnWarning, OutcomeUnknownError
from ._job import REQUEST_BYTES, Job
from ._labels import typed_classes
from ._queries import MATRIX, Queries, find_vectors, fold, named_among
from ._token import FilePath

Where = str | Sequence[str] | Mapping[str, Any] | None

JSON = {"Content-Type": "application/json"}
IN_FLIGHT = 2
PART_ROWS = 4096
PART_VALUES = 1 << 20  # in the reply to one request


class Vault:
    """The vault that 'vault serve' holds. The arguments are those of FederatedClassifier.

    Wherever rows can be filtered, where is a condition as the commands take it, such as "age>=40", or a list of them,
    or a dict from a column to a value, to a list of values, or to a slice that includes both its ends. Put values
    that come from users in a dict, where they cannot pass for syntax.

    Ids are strings, or integers if the rows are known by their numbers. Cells are strings, as they were stored.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:4082",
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
        self._seen = False  # the server has answered once
        self._unfinished: Job | None = None  # the last add that failed
        self._deleted = False  # delete has been called since that add

    def __repr__(self) -> str:
        return f"Vault({self.url!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_unfinished": None}

    def info(self) -> dict[str, Any]:
        """Returns /v1/vault: the number of rows, the schema, the stored columns and more."""
        info = dict(self._client().get("/v1/vault"))
        self._seen = True
        return info

    def search(
        self, queries: Any, k: int = 10, *, where: Where = None, columns: Sequence[str] = (), exact: bool = False
    ) -> pd.DataFrame:
        """Returns a row for each match: query, rank, id, distance, label if the vault has one, and the given columns.

        Query is the label in the queries' index, and ranks count from 1. A column that has one of those five names
        gets the suffix _cell.
        """
        info = self.info()
        columns = _listed(columns)
        parameters = {"k": k, "exact": exact, "where": _conditions(where), "columns": csv_line(columns)}
        index, results = self._ask("/v1/search", info, queries, parameters, k * (1 + len(columns)))
        counts = [len(result["matches"]) for result in results]
        matches = [match for result in results for match in result["matches"]]
        found: dict[str, Any] = {
            "query": index.to_flat_index().repeat(counts),
            "rank": np.array([rank + 1 for count in counts for rank in range(count)], dtype=np.int64),
            "id": _ids(info, [match["id"] for match in matches]),
            "distance": np.array([match["distance"] for match in matches], dtype=np.float64),
        }
        if "label" in info["schema"]:
            found["label"] = _labels(info["schema"], [match.get("label") for match in matches])
        return _beside(pd.DataFrame(found), [match.get("cells", {}) for match in matches], columns)

    def predict(
        self, queries: Any, k: int = 5, *, where: Where = None, weights: str = "uniform", approximate: bool = False
    ) -> NDArray[Any]:
        """Returns the vote, or in regression the mean, of each query's nearest labelled rows."""
        info = self.info()
        parameters = {"k": k, "weights": weights, "approximate": approximate, "where": _conditions(where)}
        _, results = self._ask("/v1/classify", info, queries, parameters, k)
        return _labels(info["schema"], [result["prediction"] for result in results])

    def get(self, ids: Any) -> pd.DataFrame:
        """Returns rows, indexed by their ids, with any vectors in a column named vector."""
        info = self.info()
        wanted = [spell_one(one) for one in _listed(ids)]
        client = self._client()

        def encode(start: int, stop: int) -> tuple[bytes, int]:
            return _json({"ids": wanted[start:stop]})

        def ask(body: bytes, key: str) -> Any:
            return client.send("/v1/get", {}, body, JSON, repeatable=False)["rows"]

        job = Job(None, encode, len(wanted), min(PART_ROWS, info["max_rows"]))
        job.run(client, ask, IN_FLIGHT, self.progress)
        rows = job.results()
        found = pd.DataFrame(index=pd.Index(_ids(info, [row["id"] for row in rows]), name="id"))
        if "dimensions" in info["schema"]:
            found["vector"] = [np.array(row["vector"], dtype=np.float64) for row in rows]
        return _beside(found, [row["cells"] for row in rows], info["columns"])

    def add(self, rows: Any, *, replace: bool = False) -> NDArray[Any]:
        """Stores rows with all their columns, and returns their ids. Replace lets each take the place of its id's row.

        For a vault of vectors, rows are an array, or a DataFrame with a column of arrays. Up to some 4 MiB are added
        whole or not at all, and a write that is retried is made once. If more fail part of the way, repeating the call
        on the same Vault adds only the rest, unless add or delete was called in between. After an OutcomeUnknownError,
        look at what is there first, since the repeat makes the write in doubt again.
        """
        info = self.info()
        frame = as_frame(rows)
        records = _Records(frame, info)
        client = self._client()
        notes: list[str] = []

        def write(body: bytes, key: str) -> Sequence[int]:
            headers = {**JSON, "Idempotency-Key": key}
            receipt = client.send("/v1/add", {"replace": replace}, body, headers, repeatable=True)
            notes.extend(receipt.get("notes", []))
            return range(receipt["first"], receipt["first"] + receipt["added"])

        job = Job((self.url, replace), records.encode, len(frame), info["max_rows"])
        if job.take_over(self._unfinished) and self._deleted:
            self._unfinished = None
            raise OutcomeUnknownError(
                "rows that this call added before it failed may have been deleted since, so nothing was added now; "
                "see which are there, since the next call adds all that it is given"
            )
        self._deleted = False
        self._unfinished = job  # even with no result yet, its keys tell the server what it has seen
        try:
            job.run(client, write, 1, self.progress)
        except HushknnError as error:
            positions = job.positions()
            if positions:
                error.answers = pd.DataFrame({"id": records.ids(job.results())}, index=frame.index[positions])
                error.args = (f"{error}. The first {len(positions)} of the {len(frame)} rows were added",)
            if error.code == "outcome_unknown":  # which the same keys would get for ever
                job.renew_keys()
            if isinstance(error, BadRowsError) and not positions:  # nothing was written
                self._unfinished = None
            raise
        self._unfinished = None
        for note in notes:
            warnings.warn(note, HushknnWarning, stacklevel=2)
        return records.ids(job.results())

    def delete(self, ids: Any = None, *, where: Where = None) -> int:
        """Deletes the rows that have some ids, or else those that meet conditions, all or none. It returns how many."""
        conditions = _conditions(where)
        if (ids is None) == (not conditions):
            raise BadRequestError("give either ids, or where with at least one condition")
        body, _ = _json({"where": conditions} if ids is None else {"ids": [spell_one(one) for one in _listed(ids)]})
        headers = {**JSON, "Idempotency-Key": secrets.token_hex(16)}
        client = self._client()
        self._deleted = True
        return int(client.retry(lambda: client.send("/v1/delete", {}, body, headers, repeatable=True))["deleted"])

    def _client(self) -> Client:
        return Client(self.url, self.token_file, self.no_token, self.ca, self.wait if self._seen else 0)

    def _ask(
        self, path: str, info: Mapping[str, Any], rows: Any, parameters: Mapping[str, Any], values: int
    ) -> tuple[pd.Index, list[Any]]:
        """Returns the rows' index and results, which have so many values each."""
        if isinstance(rows, (np.ndarray, list)) and len(rows) and np.isscalar(rows[0]) and not _has_fields(rows):
            rows = [rows]
        queries = Queries(rows, info["schema"], ["id", *info["columns"]])
        limits = [PART_ROWS, info["max_rows"], REQUEST_BYTES // (16 * queries.width), PART_VALUES // max(1, values)]
        job = Job(None, queries.encode, len(queries.index), max(1, min(limits)))
        client = self._client()

        def ask(body: bytes, key: str) -> Any:
            return client.send(path, parameters, body, MATRIX, repeatable=False)["results"]

        job.run(client, ask, IN_FLIGHT, self.progress)
        return queries.index, job.results()


class _Records:
    """Rows to add, as the API's JSON."""

    def __init__(self, frame: pd.DataFrame, info: Mapping[str, Any]) -> None:
        schema = info["schema"]
        self._vectors: NDArray[Any] | None = None
        if "dimensions" in schema and len(frame):
            stored = ["id", *info["columns"]]
            self._vectors = find_vectors(frame, schema["dimensions"], stored)
            position = vector_column(frame)
            if position is None:
                frame = frame.loc[:, named_among(frame, stored)]
            else:
                frame = frame.drop(columns=frame.columns[position])
        elif len(frame) and not any(isinstance(name, str) for name in frame.columns):
            raise BadRowsError(f"give rows to add as a DataFrame or as dicts, with the columns {info['columns']}")
        self._cells = spell_frame(frame)
        if not self._cells.columns.is_unique:
            raise BadRowsError("the rows have a column twice; drop or rename one")
        self._info = info

    def encode(self, start: int, stop: int) -> tuple[bytes, int]:
        names = list(self._cells.columns)
        rows = [dict(zip(names, cells)) for cells in self._cells.iloc[start:stop].to_numpy().tolist()]
        if self._vectors is not None:
            vectors = self._vectors[start:stop]
            with np.errstate(over="ignore"):
                narrow = vectors.astype("<f4")
            packed = bool((narrow == vectors).all())
            for row, short, full in zip(rows, narrow, vectors):
                row["vector"] = base64.b64encode(short.tobytes()).decode() if packed else _finite(full)
        return _json({"rows": rows})

    def ids(self, numbers: Sequence[int]) -> NDArray[Any]:
        """Returns the ids of the first rows, given the numbers that they got."""
        if not self._info["named"] or not numbers:
            return _ids(self._info, numbers)
        columns = {fold(name): name for name in self._cells.columns}
        name = columns.get(fold(self._info.get("id_column", "id"))) or columns["id"]
        return _ids(self._info, self._cells[name].iloc[:len(numbers)].str.strip())


def _finite(vector: NDArray[Any]) -> Any:
    if not np.isfinite(vector).all():
        raise BadRowsError("a vector holds only finite numbers, and none may be missing")
    return vector.tolist()


def _has_fields(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.dtype.names is not None


def _json(document: Any) -> tuple[bytes, int]:
    body = json.dumps(document, separators=(",", ":")).encode()
    return body, len(body)


def _listed(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _conditions(where: Where) -> list[str]:
    if where is None:
        return []
    if not isinstance(where, Mapping):
        return _listed(where)
    return [_condition(str(column), wanted) for column, wanted in where.items()]


def _condition(column: str, wanted: Any) -> str:
    if re.search(r"[=<>]|!$", column):
        raise BadRequestError(f"no condition can name the column {column!r}")
    if isinstance(wanted, slice):
        ends = ["" if end is None else spell_one(end) for end in (wanted.start, wanted.stop)]
        if wanted.step is not None or any(re.search(r'"|\.\.|\.$', end) for end in ends):
            raise BadRequestError(f"the range of {column!r} takes two numbers or dates, and no step")
        return f"{column}={ends[0]}..{ends[1]}"
    values = ["" if pd.isna(value) else value for value in _listed(wanted)]
    if not values:
        raise BadRequestError(f"the list of values for {column!r} is empty, so no row could match")
    return f"{column}={csv_line(values)}"


def _ids(info: Mapping[str, Any], ids: Iterable[Any]) -> NDArray[Any]:
    return np.array(list(ids), dtype=object) if info["named"] else np.array([int(one) for one in ids], dtype=np.int64)


def _labels(schema: Mapping[str, Any], labels: Sequence[Any]) -> NDArray[Any]:
    """Types labels as FederatedClassifier does. A row may lack one."""
    if schema.get("regress"):
        return np.array(labels, dtype=np.float64)
    known = schema.get("classes", [])
    names = [*known, *sorted(set(labels) - {None, *known})]  # another writer may just have added a class
    classes = typed_classes(names, [])
    typed = dict(zip(names, classes.tolist()))
    return np.array([typed.get(label) for label in labels], dtype=object if None in labels else classes.dtype)


def _beside(found: pd.DataFrame, cells: Sequence[Mapping[str, str]], names: Sequence[str]) -> pd.DataFrame:
    """Adds stored columns to a result."""
    stored = pd.DataFrame(list(cells), index=found.index) if cells else pd.DataFrame(columns=list(names))
    stored = stored.rename(columns={name: f"{name}_cell" for name in found.columns})
    return pd.concat([found, stored], axis=1)
