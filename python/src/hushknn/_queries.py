"""Picks a schema's features out of a caller's rows, and writes them as the API's matrix. No other column is sent."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._cells import as_frame, numbers_of, spell, values_of, vector_column, vectors_of
from ._errors import BadRowsError

MATRIX = {"Content-Type": "application/vnd.hushknn.matrix"}


def fold(name: str) -> str:
    """Returns the form under which names match."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


class Queries:
    """Rows that are ready to be sent, any run of them at a time."""

    def __init__(self, rows: Any, schema: Mapping[str, Any], others: Sequence[str] = ()) -> None:
        """Others are the columns, beside the label and the person, that are no part of a vector."""
        frame = as_frame(rows)
        self.index: pd.Index = frame.index
        self.width: int = schema.get("dimensions") or len(schema["columns"])
        self._vectors: NDArray[Any] | None = None
        self._columns: list[tuple[str, Any, bool]] = []  # a name, its values, and whether they go as numbers
        if len(frame) == 0:
            return
        if "dimensions" in schema:
            self._vectors = find_vectors(frame, self.width, [schema.get("label"), schema.get("person"), *others])
            return
        names = [column["name"] for column in schema["columns"]]
        in_order = _is_nameless(rows, frame, names)
        positions = _take_in_order(frame, names) if in_order else _find_columns(frame, names)
        for column, position in zip(schema["columns"], positions):
            series = frame.iloc[:, position]
            numbers = _as_numbers(series) if column["kind"] == "number" else None
            values = values_of(series) if numbers is None else numbers
            self._columns.append((column["name"], values, numbers is not None))

    def encode(self, start: int, stop: int) -> tuple[bytes, int]:
        """Returns the body for some rows, and the size that it stands for, with its texts written out."""
        if self._vectors is not None:
            return _matrix({"dimensions": self.width}, self._vectors[start:stop], 0)
        by_column = np.empty((self.width, stop - start))
        texts: dict[str, list[str] | None] = {}
        row_text = 0
        for j, (name, values, as_numbers) in enumerate(self._columns):
            if as_numbers:
                by_column[j] = values[start:stop]
                texts[name] = None
                continue
            indexes, cells = spell(values[start:stop], name)
            by_column[j] = np.where(indexes < 0, np.nan, indexes)
            texts[name] = cells
            row_text += max(map(len, cells), default=0)
        return _matrix({"columns": texts}, by_column.T, row_text)


def _matrix(header: Mapping[str, Any], numbers: NDArray[Any], row_text: int) -> tuple[bytes, int]:
    body = b"".join([json.dumps(header).encode(), b"\n", np.ascontiguousarray(numbers, dtype="<f8").data])
    return body, len(body) + row_text * len(numbers)


def _as_numbers(column: pd.Series) -> NDArray[Any] | None:
    """Also finds the numbers in an array of objects, such as DataFrame.to_numpy gives for mixed columns."""
    if column.dtype == object and pd.api.types.infer_dtype(column) in _NUMERIC_OBJECTS:
        return np.asarray(np.where(column.isna(), np.nan, column), dtype=np.float64)
    return numbers_of(column)


_NUMERIC_OBJECTS = ("floating", "integer", "integer-na", "mixed-integer-float", "boolean")


def _is_nameless(rows: Any, frame: pd.DataFrame, names: list[str]) -> bool:
    """Reports whether the columns have mere positions for names. A schema's own names may be numbers too."""
    if any(isinstance(name, str) for name in frame.columns):
        return False
    given = {str(name) for name in frame.columns}
    if list(frame.columns) != list(range(frame.shape[1])):
        return given.isdisjoint(names)
    keyed = isinstance(rows, pd.DataFrame) or isinstance(rows, (list, tuple)) and isinstance(rows[0], dict)
    return not keyed or given != set(names)


def _take_in_order(frame: pd.DataFrame, names: list[str]) -> Sequence[int]:
    if frame.shape[1] != len(names):
        raise BadRowsError(f"the rows have {frame.shape[1]} columns and no names; give these, in order: {_few(names)}")
    return range(len(names))


def _find_columns(frame: pd.DataFrame, names: list[str]) -> Sequence[int]:
    """Returns the position of each name."""
    given = [str(name) for name in frame.columns]

    # A name that is spelt exactly comes first, and is not also a candidate for another, as CO would be for Co.
    wanted = set(names)
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    for position, name in enumerate(given):
        if name in wanted:
            exact.setdefault(name, []).append(position)
        else:
            folded.setdefault(fold(name), []).append(position)
    found = {name: exact[name] if name in exact else folded.pop(fold(name), []) for name in names}
    absent = [name for name in names if not found[name]]
    if absent:
        raise BadRowsError(f"the rows lack {_few(absent)}; their columns are {_few(given)}")
    repeated = [name for name in names if len(found[name]) > 1]
    if repeated:
        raise BadRowsError(f"the rows have {_few(repeated)} twice; drop or rename one")
    return [found[name][0] for name in names]


def find_vectors(frame: pd.DataFrame, dimensions: int, others: Sequence[str | None]) -> NDArray[Any]:
    """Returns the column that holds vectors, or else all the columns but the others, in order."""
    position = vector_column(frame)
    if position is not None:
        vectors: NDArray[Any] = vectors_of(frame.iloc[:, position])
    else:
        left_out = named_among(frame, others)
        vectors = (frame.loc[:, ~left_out] if left_out.any() else frame).to_numpy()
    if vectors.shape[1:] != (dimensions,):
        raise BadRowsError(f"the rows have shape {vectors.shape}, but vectors of {dimensions} numbers are expected")
    try:
        return vectors if vectors.dtype.kind in "fiub" else vectors.astype(np.float64)
    except (TypeError, ValueError):
        raise BadRowsError("a vector holds only numbers, and none may be missing") from None


def named_among(frame: pd.DataFrame, names: Sequence[str | None]) -> NDArray[np.bool_]:
    """Returns, for each column, whether it has one of the names."""
    folded = {fold(name) for name in names if name}
    return np.array([isinstance(name, str) and fold(name) in folded for name in frame.columns], dtype=bool)


def _few(names: Sequence[str]) -> str:
    most = 12
    return ", ".join(map(repr, names[:most])) + (", ..." if len(names) > most else "")
