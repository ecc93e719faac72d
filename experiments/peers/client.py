"""Times the Python package beside `master classify --server`, on 100,000 rows and against one federation.

Usage: client.py [WORKLOAD:PROTOCOL[:OUTPUT]]...
The package must be importable, and master and slave on PATH. The workloads are landsat (36 small integers), adult (6
numbers and 8 categories) and visits (20 floats of 17 digits with gaps, a moment, a category and a boolean).

The command's time runs from a CSV file to its printed predictions, and the package's from a DataFrame to its answers.
The time that pandas takes to read the file is given apart. They take turns, and each figure is the median of five.
"""
import io
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hushknn
import numpy as np
import pandas as pd
import psutil

QUERIES = 100_000
SITES = 3
ROWS = 3000
RUNS = 5
DATA = Path(__file__).resolve().parents[2] / "internal/dataset/data"
PROTOCOLS = ("hidden", "blind", "topk", "topk:probabilities")


def make(workload: str) -> pd.DataFrame:
    """Returns the sites' rows and then the queries, with the label last."""
    rows = ROWS + QUERIES
    if workload != "visits":
        return pd.read_csv(DATA / workload / "train.csv").sample(rows, replace=True, random_state=1)
    random = np.random.default_rng(1)
    classes = random.integers(0, 2, rows)
    table = pd.DataFrame(random.normal(classes[:, None], 2, (rows, 20))).add_prefix("x")
    table = table.mask(random.random(table.shape) < 0.05)
    table["admitted"] = pd.to_datetime(random.integers(1_600_000_000, 1_700_000_000, rows), unit="s")
    table["ward"] = random.choice(["cardiology", "general", "icu", "surgery"], rows)
    table["smoker"] = random.random(rows) < 0.3
    return table.assign(risk=np.array(["low", "high"])[classes])


def clocks() -> tuple[float, float]:
    """Returns the time, and the processor time of this process, the commands that it ran and the federation."""
    ours = psutil.Process()
    return time.perf_counter(), sum(sum(process.cpu_times()[:4]) for process in [ours, *ours.children(recursive=True)])


def timed(work: Callable[[], Any], times: list[Any]) -> Any:
    start = clocks()
    outcome = work()
    times.append(np.subtract(clocks(), start))
    return outcome


def compare(workload: str, protocol: str, output: str = "class") -> str:
    table = make(workload)
    label = table.columns[-1]
    sites = [table[site:ROWS:SITES] for site in range(SITES)]
    queries = table[ROWS:].drop(columns=label)
    theirs: list[Any] = []
    ours: list[Any] = []
    reading: list[Any] = []
    federation = hushknn.simulate(sites, label=label, protocol=protocol, output=output)
    with federation as model, tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/queries.csv"
        queries.to_csv(file, index=False)
        command = ["master", "classify", "--server", model.url, "--token-file", str(model.token_file), file]
        for _ in range(RUNS):
            printed = timed(lambda: subprocess.run(command, capture_output=True, check=True).stdout, theirs)
            answers = timed(lambda: model.answers(queries), ours)
            timed(lambda: pd.read_csv(file), reading)
    want = pd.read_csv(io.BytesIO(printed), float_precision="round_trip")
    differ = (answers[want.columns].to_numpy() != want.to_numpy()).any(axis=1).sum()
    command_time, package_time, reading_time = np.median([theirs, ours, reading], axis=1)
    ratio = package_time / command_time
    return (
        f"the command {command_time[0]:.2f} s; the package {package_time[0]:.2f} s; {ratio[0]:.2f}x, and "
        f"{ratio[1]:.2f}x in processor time; {differ} answers differ; read_csv {reading_time[0]:.2f} s"
    )


def main() -> None:
    warnings.simplefilter("ignore", hushknn.HushknnWarning)
    cases = [f"{workload}:{protocol}" for workload in ("landsat", "adult", "visits") for protocol in PROTOCOLS]
    for case in sys.argv[1:] or cases:
        print(f"{case}: {compare(*case.split(':'))}", flush=True)


if __name__ == "__main__":
    main()
