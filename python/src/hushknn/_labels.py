"""Gives a federation's classes, which are text, the type of the caller's labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._cells import spell_one
from ._queries import fold

_WHOLE = re.compile(r"[-+]?\d{1,18}(\.0*)?")
_LONG = re.compile(r"[-+]?\d+(\.0*)?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_PADDED = re.compile(r"0\d")
_TRUTH = {"false": False, "no": False, "0": False, "true": True, "yes": True, "1": True}


def distinct_labels(y: Any) -> list[Any]:
    values = pd.Series(np.asarray(y, dtype=object).ravel(), dtype=object).dropna().unique()
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def typed_classes(classes: Sequence[str], labels: Sequence[Any]) -> NDArray[Any]:
    """Returns the classes, in their order, as values like the labels. Where those give no lead, classes that are all
    True and False become booleans, and those that are all numbers, none padded with zeros, become numbers.
    """
    truths = _as_truths(classes)
    numbers = _as_numbers(classes)
    if labels and all(isinstance(label, bool) for label in labels) and truths is not None:
        return truths
    if labels and all(isinstance(label, (int, float)) for label in labels):
        if numbers is None and truths is not None:
            numbers = truths.astype(np.int64)
        if numbers is not None:
            return numbers
    elif labels:
        spelt = {fold(spell_one(label)): label for label in labels}
        if any(fold(name) in spelt for name in classes):
            return np.array([spelt.get(fold(name), name) for name in classes], dtype=object)

    if truths is not None and all(fold(name) in ("true", "false") for name in classes):
        return truths
    if numbers is not None and not any(_PADDED.match(name) for name in classes):
        return numbers
    return np.array(classes, dtype=object)


def _as_truths(classes: Sequence[str]) -> NDArray[Any] | None:
    truths = [_TRUTH.get(fold(name)) for name in classes]
    return None if None in truths or len(set(truths)) < len(classes) else np.array(truths)


def _as_numbers(classes: Sequence[str]) -> NDArray[Any] | None:
    """Returns None unless every class is a number, and a different one."""
    if all(_WHOLE.fullmatch(name) for name in classes):
        numbers = np.array([int(name.partition(".")[0]) for name in classes], dtype=np.int64)
    elif all(_LONG.fullmatch(name) for name in classes):
        numbers = np.array([int(name.partition(".")[0]) for name in classes], dtype=object)  # too large for int64
    elif all(_NUMBER.fullmatch(name) for name in classes):
        numbers = np.array([float(name) for name in classes])
    else:
        return None
    return numbers if len(set(numbers.tolist())) == len(classes) else None
