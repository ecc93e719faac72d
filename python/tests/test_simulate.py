"""A simulation leaves nothing behind, however it ends."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import hushknn
import pytest

from support import patients, split

ROWS = patients(90)


@pytest.fixture
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The folder for temporary files."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    return tmp_path


def processes_in(folder: Path) -> int:
    count = 0
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            count += os.readlink(link).startswith(str(folder))
    return count


def test_no_row_is_written_and_an_exception_stops_it(scratch: Path) -> None:
    rows = ROWS.assign(patient_id=[f"PERSON-{i}" for i in range(len(ROWS))])
    cell = rows["bmi"].dropna().to_numpy()[0]
    simulation = hushknn.simulate({"north": rows[:45], "south": rows[45:]}, label="risk")
    with pytest.warns(hushknn.HushknnWarning, match='"patient_id" is left out'), pytest.raises(ZeroDivisionError):
        with simulation as model:
            assert model.status()["protocol"] == "hidden" and model.score(rows, rows["risk"]) > 0.7
            assert processes_in(scratch) == 4
            written = b"".join(path.read_bytes() for path in scratch.rglob("*") if path.is_file())
            assert b"north" in written
            assert not any(form in written for form in (b"PERSON-", str(cell).encode()[:12], cell.tobytes()))
            raise ZeroDivisionError
    assert processes_in(scratch) == 0 and list(scratch.iterdir()) == []
    with pytest.raises(hushknn.SimulationError, match="has stopped"):
        model.predict(rows)


def test_a_site_that_refuses_its_rows_stops_it(scratch: Path) -> None:
    sites = [patients(3000), ROWS[:12].assign(age=ROWS["age"] / 1000)]
    with pytest.raises(hushknn.SimulationError, match="(?s)age.*site2"):
        hushknn.simulate(sites, label="risk").start()
    assert processes_in(scratch) == 0 and list(scratch.iterdir()) == []


@pytest.mark.parametrize("frames, flags, words", [
    (ROWS, {}, "a list of DataFrames"),
    ([], {}, "at least one site"),
    ([ROWS, ROWS.drop(columns="age")], {}, r"site2 lacks \['age'\]"),
    ([ROWS.assign(risk=0.5)], {}, "regress=True"),
    (split(ROWS), {"neighbours": 5}, "there is no neighbours"),
    (split(ROWS), {"protocol": "secret"}, "secret"),
    (split(ROWS), {"ignore": ["a, b"]}, '"a, b"'),
])
def test_mistakes_are_named(scratch: Path, frames: Any, flags: dict[str, Any], words: str) -> None:
    with pytest.raises(hushknn.HushknnError, match=words):
        hushknn.simulate(frames, label="risk", **flags).start()
    assert list(scratch.iterdir()) == []


def test_the_commands_are_needed(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PATH", "")
    with pytest.raises(hushknn.SimulationError, match="not on PATH"):
        hushknn.simulate([ROWS], label="risk").start()


NEVER_STOPS = """
import hushknn, signal, support, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # which a background job starts without
model = hushknn.simulate([support.patients(90)], label="risk", protocol="topk").start()
try:
    print(flush=True)
    for _ in range(600):
        time.sleep(0.1)
except KeyboardInterrupt:
    print(model.status()["ready"], flush=True)
    input()
"""


@pytest.mark.parametrize("killed", [False, True])
def test_it_outlives_an_interrupt_but_not_the_interpreter(scratch: Path, killed: bool) -> None:
    command = [sys.executable, "-c", NEVER_STOPS]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parent, start_new_session=True, **pipes) as python:
        assert python.stdout is not None
        python.stdout.readline()
        os.killpg(python.pid, signal.SIGINT)
        assert python.stdout.readline() == "True\n"
        assert processes_in(scratch) == 2
        if killed:
            os.killpg(python.pid, signal.SIGKILL)
        else:
            python.communicate("\n")
    deadline = time.monotonic() + (30 if killed else 0)
    while any(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert processes_in(scratch) == 0 and list(scratch.iterdir()) == []
