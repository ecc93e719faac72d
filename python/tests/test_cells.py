"""Values that differ are spelt differently, and columns are not mistaken for each other."""

from decimal import Decimal
from typing import Any

import hushknn
import numpy as np
import pandas as pd
import pytest
from hushknn._cells import as_frame, spell_frame
from hushknn._queries import Queries


@pytest.mark.parametrize("values, dtype, want", [
    ([1, True, None, False, 0.0], object, ["1", "True", "", "False", "0"]),
    ([Decimal("1.1"), Decimal("1.10")], object, ["1.1", "1.10"]),
    (["a", "a\0b", "a\0c"], object, ["a", "a\0b", "a\0c"]),
    (["a", "a\0b"], "string", ["a", "a\0b"]),
    (["Zürich".encode(), None], object, ["Zürich", ""]),
])
def test_each_cell_keeps_its_own_spelling(values: list[Any], dtype: Any, want: list[str]) -> None:
    assert spell_frame(pd.DataFrame({"x": pd.Series(values, dtype=dtype)}))["x"].tolist() == want


def test_bytes_that_are_no_text_are_refused() -> None:
    with pytest.raises(hushknn.BadRowsError, match="UTF-8"):
        spell_frame(pd.DataFrame({"id": [b"\xfe", b"\xff"]}))


def test_arrows_integers_keep_every_digit_beside_a_gap() -> None:
    class Table:
        """Converts as pyarrow's does."""

        __module__ = "pyarrow.lib"

        def to_pandas(self, integer_object_nulls: bool = False) -> pd.DataFrame:
            return pd.DataFrame({"code": [2**62 + 1, None]}, dtype=object if integer_object_nulls else float)

    assert spell_frame(as_frame(Table()))["code"].tolist() == [str(2**62 + 1), ""]


def sent(rows: Any, *names: str) -> list[float]:
    body, _ = Queries(rows, {"columns": [{"name": name, "kind": "number"} for name in names]}).encode(0, 1)
    return list(np.frombuffer(body.partition(b"\n")[2]))


def test_columns_whose_names_are_numbers() -> None:
    row = [[10, 20, 30]]
    for nameless in (row, np.array(row)):
        assert sent(nameless, "2", "0", "1") == [10, 20, 30]
    assert sent(pd.DataFrame(row), "2", "0", "1") == [30, 10, 20]
    assert sent(pd.DataFrame(row), "1", "2", "3") == [10, 20, 30]
    assert sent(pd.DataFrame(row, columns=[1, 2, 3]), "a", "b", "c") == [10, 20, 30]
    assert sent(pd.DataFrame(row, columns=[2021, 2020, 2019]), "2019", "2020") == [30, 20]
    with pytest.raises(hushknn.BadRowsError, match="lack '2018'"):
        sent(pd.DataFrame(row, columns=[2021, 2020, 2019]), "2018", "2019", "2020")
