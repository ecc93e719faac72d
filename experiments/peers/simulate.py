"""Times `master simulate` beside pandas and scikit-learn, whole process, from CSV files to predictions.

Usage: simulate.py MASTER_BINARY [landsat | ROWS:COLUMNS:QUERIES]...
The federation has six sites and simulate's defaults, which are blind and rows as they are. The peer reads the pooled
file. Times are the best of three.
"""
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from blas import use_fastest_kernels

SITES = 6
LANDSAT = Path(__file__).resolve().parents[2] / "internal/dataset/data/landsat"
PEER = """
import sys
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
queries, *sites = map(pd.read_csv, sys.argv[1:])
rows = pd.concat(sites, copy=False)
labels, scaler = rows.pop("class"), StandardScaler()
model = KNeighborsClassifier(3, n_jobs=-1).fit(scaler.fit_transform(rows), labels)
pd.DataFrame({"prediction": model.predict(scaler.transform(queries[rows.columns]))}).to_csv(sys.stdout, index=False)
"""


def make(workload: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    if workload == "landsat":
        return pd.read_csv(LANDSAT / "train.csv"), pd.read_csv(LANDSAT / "test.csv").drop(columns="class")
    rows, columns, queries = map(int, workload.split(":"))
    random = np.random.default_rng()
    classes = random.integers(0, 5, rows + queries)
    x = (random.standard_normal((rows + queries, columns)) + random.normal(0, 0.3, (5, columns))[classes])
    table = pd.DataFrame((x * random.lognormal(1, 1, columns)).round(4)).add_prefix("x")
    return table[:rows].assign(**{"class": [f"c{c}" for c in classes[:rows]]}), table[rows:]


def best(command: list[str], folder: str) -> tuple[float, list[bytes]]:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        out = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        times.append(time.perf_counter() - start)
    return min(times), out.splitlines()


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    use_fastest_kernels()
    for workload in sys.argv[2:] or ["landsat", "300000:40:20000"]:
        rows, queries = make(workload)
        with tempfile.TemporaryDirectory() as folder:
            rows.to_csv(f"{folder}/pooled.csv", index=False)
            queries.to_csv(f"{folder}/queries.csv", index=False)
            command = [str(Path(sys.argv[1]).resolve()), "simulate", "--label", "class", "queries.csv"]
            for i, site in enumerate(np.array_split(rows, SITES)):
                pd.DataFrame(site).to_csv(f"{folder}/site{i}.csv", index=False)
                command += ["--site", f"site{i}.csv"]
            ours, got = best(command, folder)
            theirs, want = best([sys.executable, "-c", PEER, "queries.csv", "pooled.csv"], folder)
        differ = sum(a != b for a, b in zip(got, want, strict=True))
        print(f"{workload}: {ours:.3f} s; the peer {theirs:.3f} s; {theirs / ours:.1f}x; {differ} predictions differ")


if __name__ == "__main__":
    main()
