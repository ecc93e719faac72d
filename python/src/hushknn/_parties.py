"""The processes of a simulation."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import _supervisor
from ._errors import SimulationError

START_SECONDS = 300


class Parties:
    """A private folder, and the processes that run in it under a supervisor."""

    def __init__(self) -> None:
        self._programs = {name: _find(name) for name in ("master", "slave")}
        self._owner = os.getpid()
        self.folder = Path(tempfile.mkdtemp(prefix="hushknn-"))
        with open(self.folder / "log", "ab") as log:
            # In a session of its own, it does not get the Ctrl-C that is meant for one cell.
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", _supervisor.__file__, self.folder],
                stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True,
            )

    def run(self, program: str, arguments: Sequence[str], data: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        done = subprocess.run([self._programs[program], *arguments], input=data, capture_output=True, cwd=self.folder)
        if done.returncode != 0:
            raise SimulationError(done.stderr.decode(errors="replace").strip())
        return done

    def start(self, name: str, program: str, arguments: Sequence[str], data: bytes = b"") -> None:
        assert self._supervisor.stdin is not None
        pickle.dump((name, [self._programs[program], *arguments], data), self._supervisor.stdin)
        self._supervisor.stdin.flush()

    def logged(self, member: str) -> Any:
        """Returns the first value that a party has logged under a name, or None."""
        entries = (json.loads(line) for line in self._log() if line.startswith("{"))
        return next((entry[member] for entry in entries if member in entry), None)

    def until(self, outcome: Callable[[], Any]) -> Any:
        """Waits for an outcome that is true, and fails if a party does."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            complaints = [line for line in self._log() if not line.startswith("{")]
            if any(line.startswith(_supervisor.EXITED) for line in complaints) or self._supervisor.poll() is not None:
                raise SimulationError("\n".join(["the federation did not start:", *complaints]))
            if time.monotonic() > deadline:
                raise SimulationError("\n".join([f"the federation did not start in {START_SECONDS} s:", *self._log()]))
            value = outcome()
            if value:
                return value
            time.sleep(0.01)

    def _log(self) -> list[str]:
        """Returns the lines that are whole."""
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace").split("\n")[:-1]

    def close(self) -> None:
        if os.getpid() != self._owner:  # a fork of it is exiting
            return
        # Closing the pipe is not enough, since a fork may hold it open.
        if os.name == "posix":
            self._supervisor.terminate()
        self._supervisor.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


def _find(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise SimulationError(f"hushknn's command {program!r} is not on PATH; 'go install ./cmd/...' installs it")
    return os.path.abspath(path)
