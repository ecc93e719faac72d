"""Reads results at a cost that goes by how many differ. A vote of k neighbours has few outcomes, however many rows."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

_START = b'{"results":[{"prediction":'
_BETWEEN = b'},{"prediction":'  # no JSON string can hold this, since its quotes would be escaped
_END = b"}]}\n"


def decode(reply: bytes) -> Any:
    """Is json.loads, except that equal predictions are parsed once, and become one object."""
    if not (reply.startswith(_START) and reply.endswith(_END)):
        return json.loads(reply)
    texts = reply[len(_START):-len(_END)].split(_BETWEEN)
    distinct = dict.fromkeys(texts)
    parsed = json.loads(_START + _BETWEEN.join(distinct) + _END)["results"]
    if len(parsed) != len(distinct):  # the server has laid them out in another way
        return json.loads(reply)
    return {"results": list(map(dict(zip(distinct, parsed)).__getitem__, texts))}


class Results:
    """A result for each row, among which many are the same object."""

    def __init__(self, results: Sequence[Any]) -> None:
        identities = np.fromiter(map(id, results), dtype=np.uint64, count=len(results))
        self._indexes, distinct = pd.factorize(identities)
        rows = np.empty(len(distinct), dtype=np.intp)
        rows[self._indexes] = np.arange(len(results))
        self._distinct = [results[row] for row in rows.tolist()]

    def have(self, member: str) -> bool:
        return any(member in result for result in self._distinct)

    def take(self, value: Callable[[Any], Any], dtype: DTypeLike) -> NDArray[Any]:
        """Returns a value for each row."""
        values = np.fromiter(map(value, self._distinct), dtype=dtype, count=len(self._distinct))
        return np.asarray(values[self._indexes])
