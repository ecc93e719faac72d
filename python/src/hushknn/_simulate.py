"""Runs a federation on this machine, from the installed commands."""

import atexit
import re
import secrets
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, cast, overload

import pandas as pd

from ._cells import as_frame, csv_line, numbers_of, spell_frame
from ._errors import BadRequestError, BadRowsError, HushknnWarning, SimulationError
from ._estimators import FederatedClassifier, FederatedRegressor
from ._labels import distinct_labels
from ._parties import Parties

Model = TypeVar("Model", bound=FederatedClassifier | FederatedRegressor)
Frames = Iterable[pd.DataFrame] | Mapping[str, pd.DataFrame]

RANKERS = 3
_SETTINGS = ("k", "protocol", "group", "output", "budget", "scale", "metric", "weights", "range", "person")
_COLUMN_LISTS = ("ignore", "number", "category")
_AS_WRITTEN = ("--delimiter=,", "--decimal=.")


@overload
def simulate(frames: Frames, *, label: Any, regress: Literal[True], **flags: Any) -> "Simulation[FederatedRegressor]":
    ...


@overload
def simulate(frames: Frames, *, label: Any, regress: bool = ..., **flags: Any) -> "Simulation[FederatedClassifier]":
    ...


def simulate(frames: Frames, *, label: Any, regress: bool = False, **flags: Any) -> "Simulation[Any]":
    """Returns a context manager that runs a federation with a site for each DataFrame, and gives its estimator.

    The commands master and slave must be on PATH. The rows reach them through pipes, and are not written to disk.
    The processes and their temporary folder, which holds keys and sealed averages, go when the block ends or Python
    does, even if it is killed.

    frames: the sites' rows, in a list or by name.
    label: the column to predict.
    regress: whether that is a quantity.
    flags: those of 'master init' among k, protocol, group, output, budget, scale, metric, weights, range, person
        (False for none), and the lists of columns ignore, number and category. The defaults are a real federation's,
        except that there is no budget and that it gives probabilities.
    """
    if isinstance(frames, (pd.DataFrame, str)):
        raise BadRequestError("give a list of DataFrames, one for each site")
    named = frames.items() if isinstance(frames, Mapping) else ((f"site{i + 1}", f) for i, f in enumerate(frames))
    sites = {str(name): as_frame(frame) for name, frame in named}
    _check_sites(sites, label, regress)
    unknown = sorted(set(flags) - {*_SETTINGS, *_COLUMN_LISTS})
    if unknown:
        raise BadRequestError(f"there is no {unknown[0]}; there are {', '.join(_SETTINGS + _COLUMN_LISTS)}")
    return Simulation(sites, label, regress, flags)


def _check_sites(sites: Mapping[str, pd.DataFrame], label: Any, regress: bool) -> None:
    if not sites:
        raise BadRequestError("give at least one site")
    columns = {name for frame in sites.values() for name in frame.columns} | {label}
    for site, frame in sites.items():
        absent = sorted(map(str, columns.difference(frame.columns)))
        if absent or not frame.columns.is_unique:
            problem = f"lacks {absent}" if absent else "has a column twice"
            raise BadRowsError(f"{site} {problem}; every site needs the same columns, with the label among them")
        labels = numbers_of(frame[label])
        if not regress and labels is not None and (labels % 1 > 0).any():
            raise BadRequestError(f"{label!r} has fractions; give regress=True, or make strings of them for classes")


class Simulation(Generic[Model]):
    """A local federation. Use it in a with block or, across a notebook's cells, through start and stop."""

    def __init__(self, sites: Mapping[str, pd.DataFrame], label: Any, regress: bool, flags: Mapping[str, Any]) -> None:
        self._sites = sites
        self._label = label
        self._regress = regress
        self._flags = flags
        self._parties: Parties | None = None
        self._model: FederatedClassifier | FederatedRegressor | None = None

    def __enter__(self) -> Model:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> Model:
        """Returns the estimator, once every site has connected. The federation runs until stop, or Python's exit."""
        if self._parties is not None:
            raise SimulationError("this simulation is running already")
        self._parties = Parties()
        atexit.register(self.stop)
        try:
            self._model = self._launch(self._parties)
        except BaseException as error:
            self.stop()
            if isinstance(error, SimulationError):
                error.args = (_as_arguments(str(error)),)
            raise
        return cast(Model, self._model)

    def stop(self) -> None:
        """Ends the processes and deletes their keys and state. It does nothing if they have ended."""
        atexit.unregister(self.stop)
        if self._model is not None:
            self._model._ended = True
        if self._parties is not None:
            self._parties.close()
        self._parties = None

    def _launch(self, parties: Parties) -> FederatedClassifier | FederatedRegressor:
        tables = [spell_frame(frame) for frame in self._sites.values()]
        ranked = self._flags.get("protocol") in (None, "hidden", "blind")  # which need three parties to rank
        rankers = [f"only ranks {i + 1}" for i in range(RANKERS - len(tables))] if ranked else []
        names = [*self._sites, *rankers]
        self._write_federation(parties, names, pd.concat(tables))

        token_file = parties.folder / "token"
        token_file.touch(mode=0o600)
        token_file.write_text(secrets.token_hex(32))
        serve = ["serve", "--federation=federation.toml"]
        listen = ["--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--token-file=token"]
        parties.start("master", "master", [*serve, "--key=master.key", *listen])
        address = parties.until(lambda: parties.logged("listening"))[0]
        url = parties.until(lambda: parties.logged("url"))
        for i, name in enumerate(names):
            arguments = [*serve, f"--key={i}.key", f"--dial={address}"]
            if i < len(tables):
                parties.start(name, "slave", [*arguments, "--data=-", *_AS_WRITTEN], _csv(tables[i]))
            else:
                parties.start(name, "slave", arguments)

        model = self._estimator(url, token_file)
        parties.until(lambda: model.status()["ready"])
        return model

    def _estimator(self, url: str, token_file: Path) -> FederatedClassifier | FederatedRegressor:
        if self._regress:
            return FederatedRegressor(url, token_file=token_file)
        labels = [label for frame in self._sites.values() for label in distinct_labels(frame[self._label])]
        return FederatedClassifier(url, token_file=token_file).fit(y=labels)

    def _write_federation(self, parties: Parties, names: Sequence[str], sample: pd.DataFrame) -> None:
        parties.run("master", ["keygen", "--key=master.key"])
        arguments = ["init", "--key=master.key", "--address=127.0.0.1:0", "--sample=-", *_AS_WRITTEN]
        for i, name in enumerate(names):
            identity = parties.run("slave", ["keygen", f"--key={i}.key"]).stdout.decode().strip()
            arguments.append(f"--{'site' if name in self._sites else 'ranks-only'}={name}={identity}")
        init = parties.run("master", [*arguments, *self._settings()], _csv(sample))
        (parties.folder / "federation.toml").write_bytes(init.stdout)
        # The notes, of columns and classes that are left out, stand between the schema and the count of the rows.
        notes = re.search(r'^label ".*\n((?:.*\n)*?)standard input: ', init.stderr.decode(), re.MULTILINE)
        for note in notes[1].splitlines() if notes else []:
            warnings.warn(_as_arguments(note), HushknnWarning, stacklevel=5)

    def _settings(self) -> list[str]:
        flags: dict[str, Any] = {"budget": -1}
        if not self._regress and self._flags.get("protocol") != "dmin":
            flags["output"] = "probabilities"
        flags.update((name, value) for name, value in self._flags.items() if value is not None)
        lists = {name: flags.pop(name, []) for name in _COLUMN_LISTS}
        lists = {name: [value] if isinstance(value, str) else list(value) for name, value in lists.items()}

        # A categorical is a category even if its values are numbers.
        settled = {self._label, flags.get("person"), *(name for names in lists.values() for name in names)}
        first = next(iter(self._sites.values()))
        lists["category"] += [name for name in first.select_dtypes("category").columns if name not in settled]

        arguments = [f"--label={self._label}", f"--regress={self._regress}"]
        arguments += [f"--{name}={csv_line(columns)}" for name, columns in lists.items() if columns]
        for name, value in flags.items():
            if name == "person" and value is False:
                arguments.append("--no-person")
            else:
                arguments.append(f"--{'neighbors' if name == 'k' else name}={value}")
        return arguments


def _as_arguments(message: str) -> str:
    """Names flags as simulate takes them."""
    message = message.replace("--no-person", "person=False").replace("--regress", "regress=True")
    return re.sub(rf"--({'|'.join(_SETTINGS + _COLUMN_LISTS)})\b", r"\1=", message)


def _csv(table: pd.DataFrame) -> bytes:
    return str(table.to_csv(index=False, lineterminator="\r\n")).encode()
