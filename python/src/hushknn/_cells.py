"""Spells pandas' values as cells, without losing a digit. What a cell means is for the server to say."""

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import BadRowsError

Floats = NDArray[np.float64]


def as_frame(rows: Any) -> pd.DataFrame:
    """Takes a table of pandas, Polars or Arrow, an array, a sparse matrix, or a list of lists or of dicts."""
    if hasattr(rows, "to_pandas"):
        by_arrow = type(rows).__module__.startswith(("pyarrow", "polars"))
        # Arrow would make floats of integers that have a gap among them, and so round the large ones.
        rows = rows.to_pandas(integer_object_nulls=True) if by_arrow else rows.to_pandas()
    elif hasattr(rows, "toarray"):
        rows = rows.toarray()
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, np.ndarray) and rows.ndim == (1 if rows.dtype.names else 2):
        return pd.DataFrame(rows, copy=False)
    if isinstance(rows, (list, tuple)) and all(isinstance(row, (list, tuple, dict, np.ndarray)) for row in rows):
        if len({len(row) for row in rows}) > 1 or len({frozenset(row) for row in rows if isinstance(row, dict)}) > 1:
            raise BadRowsError("every row needs every column, with None for a missing value")
        return pd.DataFrame(list(rows), dtype=object)  # a common type could round an integer
    raise BadRowsError("give a DataFrame, a two-dimensional array or a list of rows; for one row, [row] or X.iloc[[i]]")


def values_of(column: pd.Series) -> Any:
    """Returns a column's own array, which is quick to slice."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind not in "Mm":
        return column.to_numpy()
    return column.array


def numbers_of(column: pd.Series) -> NDArray[Any] | None:
    """Returns a column of numbers or booleans with NaN for missing values, or None if it has another type."""
    if column.dtype.kind not in "fiub":
        return None
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column)
    return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))


def vector_column(frame: pd.DataFrame) -> int | None:
    """Returns the position of the first column whose cells are lists or arrays, if there is one."""
    for j, dtype in enumerate(frame.dtypes):
        if len(frame) and dtype.kind == "O" and isinstance(frame.iat[0, j], (list, tuple, np.ndarray)):
            return j
    return None


def vectors_of(column: pd.Series) -> Floats:
    try:
        return np.array(column.tolist(), dtype=np.float64)
    except (TypeError, ValueError):
        raise BadRowsError(f"column {column.name!r} needs equally many numbers in every row") from None


def spell(values: Any, name: str) -> tuple[NDArray[np.intp], list[str]]:
    """Returns the distinct cells of an array, and each value's index among them, which is -1 if it is missing."""
    try:
        indexes, distinct = pd.factorize(values)
    except TypeError:
        raise BadRowsError(f"column {name!r} holds a list or the like, where one value is expected") from None
    if isinstance(distinct, pd.arrays.DatetimeArray):
        return indexes, _spell_moments(distinct)
    if values.dtype == object or getattr(values.dtype, "storage", None) == "python":
        return _spell_objects(np.asarray(values, dtype=object), indexes, np.asarray(distinct, dtype=object))
    return indexes, [spell_one(value) for value in distinct]


def _spell_objects(
    values: NDArray[Any], indexes: NDArray[np.intp], distinct: NDArray[Any]
) -> tuple[NDArray[np.intp], list[str]]:
    """Parts the objects that pandas took for one, as it does 1 and True, or strings that differ only after a NUL."""
    present = indexes >= 0
    values = values[present]
    if all(isinstance(value, str) for value in distinct) and (distinct[indexes[present]] == values).all():
        return indexes, distinct.tolist()
    places: dict[str, int] = {}
    indexes[present] = [places.setdefault(spell_one(value), len(places)) for value in values]
    return indexes, list(places)


def spell_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Returns a table of strings, which are empty for missing values."""
    names = [str(name) for name in frame.columns]
    cells = np.empty(frame.shape, dtype=object)
    vectors = vector_column(frame)
    for j, name in enumerate(names):
        column = frame.iloc[:, j]
        if j == vectors:
            cells[:, j] = [repr(vector) for vector in vectors_of(column).tolist()]
        else:
            indexes, texts = spell(values_of(column), name)
            cells[:, j] = np.array([*texts, ""], dtype=object)[indexes]
    return pd.DataFrame(cells, columns=names, dtype=object)


def spell_one(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, (float, np.floating)):
        # pandas turns whole numbers into floats wherever one is missing, and the code -3 must not become -3.0.
        number = float(value)
        return str(int(number)) if number.is_integer() and abs(number) < 2**63 else repr(number)
    if isinstance(value, (datetime.timedelta, np.timedelta64)):
        return spell_one(pd.Timedelta(value) / pd.Timedelta(seconds=1))
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise BadRowsError("a value is bytes that are not UTF-8; decode them, or use their hex") from None
    return str(value)


def csv_line(values: Iterable[Any]) -> str:
    """Spells a list as the commands and the API take one, so that no value can pass for syntax."""
    return ",".join('"' + spell_one(value).replace('"', '""') + '"' for value in values)


def _spell_moments(moments: Any) -> list[str]:
    """Spells all in one layout, which the server reads fastest. It takes a time without a zone to be in UTC."""
    instants = np.asarray(moments if moments.tz is None else moments.tz_convert(None))
    for unit in ("D", "s"):
        coarse = instants.astype(f"datetime64[{unit}]")
        if (coarse == instants).all():
            instants = coarse
            break
    texts: list[str] = np.datetime_as_string(instants, timezone="UTC").tolist()
    return texts
