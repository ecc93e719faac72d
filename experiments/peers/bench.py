"""Runs one peer's job for `experiments bench`, and prints the result as JSON.

Usage: bench.py JOB ARGUMENT...
A job imports only what it needs, so that its memory is its own and a missing package skips no other job.
Imports are not timed, except where the job stands for a whole command.
"""

import contextlib
import json
import multiprocessing
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from blas import use_fastest_kernels

# As on the Go side.
CLASSES = 5
NEIGHBOURS = 10
PASSES = 5
PATIENCE = 0.4

Reply = dict[str, Any]


def best(work: Callable[[], Any]) -> tuple[float, Any]:
    """Returns the best time of some work, and what it last gave."""
    times: list[float] = []
    while len(times) < PASSES and sum(times) < PATIENCE:
        answer = None  # so that two are never held at once
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def read(path: str, query: str) -> Reply:
    if path.endswith((".npy", ".fvecs")):
        import numpy as np
        from vectors import read_fvecs

        seconds, _ = best(lambda: np.load(path) if path.endswith(".npy") else read_fvecs(path))
        return {"name": "NumPy", "seconds": seconds}

    import pandas as pd

    def from_postgres(url: str) -> Any:
        import psycopg2

        warnings.simplefilter("ignore")  # pandas would like SQLAlchemy, which is slower
        with contextlib.closing(psycopg2.connect(url)) as connection:
            return pd.read_sql_query(query, connection)

    readers = {".parquet": pd.read_parquet, ".xlsx": pd.read_excel}
    reader = from_postgres if query else readers.get(Path(path).suffix, pd.read_csv)
    seconds, table = best(lambda: reader(path))
    return {"name": "pandas", "seconds": seconds, "classes": table["class"].astype(int).tolist()}


def convert(source: str, target: str) -> Reply:
    from PIL import Image

    Image.open(source).save(target, quality=90)
    return {}


def images(*paths: str) -> Reply:
    from images import describe

    with multiprocessing.Pool() as pool:
        return {"name": "Pillow, scikit-image", "seconds": best(lambda: pool.map(describe, paths))[0]}


def search(rows_path: str, queries_path: str, metric: str, per_call: str) -> Reply:
    import numpy as np
    from search import peers
    from vectors import read_fvecs

    rows, queries = read_fvecs(rows_path), read_fvecs(queries_path)
    calls = np.split(queries, len(queries) // int(per_call))
    replies = []
    for name, ask in peers(rows, NEIGHBOURS, metric, per_call == "1").items():
        time.sleep(0.1)  # for the last peer's threads to stop spinning
        seconds, found = best(lambda: [ask(call) for call in calls])
        nearest = np.concatenate([indexes[:, 0] for _, indexes in found])
        replies.append({"name": name, "seconds": seconds, "classes": (nearest % CLASSES).tolist()})
    return min(replies, key=lambda reply: float(reply["seconds"]))


def predict(queries_path: str, metric: str, k: str, weights: str, *sites: str) -> Reply:
    import pandas as pd
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler

    rows, scaler = pd.concat(map(pd.read_csv, sites)), StandardScaler()
    labels = rows.pop("class")
    model = KNeighborsClassifier(int(k), metric=metric, weights=weights, n_jobs=-1)
    model.fit(scaler.fit_transform(rows), labels)
    queries = scaler.transform(pd.read_csv(queries_path).drop(columns="class"))
    seconds, classes = best(lambda: model.predict(queries))
    return {"name": "scikit-learn", "seconds": seconds, "classes": classes.tolist()}


def simulate(queries: str, *sites: str) -> Reply:
    import sklearn  # noqa: F401 (to skip the job without it)
    from simulate import PEER

    seconds, out = best(lambda: subprocess.check_output([sys.executable, "-c", PEER, queries, *sites]))
    return {"name": "pandas, scikit-learn", "seconds": seconds, "classes": [int(line) for line in out.split()[1:]]}


def package(url: str, token_file: str, queries_path: str) -> Reply:
    import hushknn
    import pandas as pd

    model = hushknn.FederatedClassifier(url, token_file=token_file)
    queries = pd.read_csv(queries_path)
    seconds, classes = best(lambda: model.predict(queries))
    return {"name": "hushknn", "seconds": seconds, "classes": classes.tolist()}


def ivf_build(rows_path: str, *_: str) -> Reply:
    from ivf import build, families
    from vectors import read_fvecs

    rows = read_fvecs(rows_path)
    name, _settings = next(families(*rows.shape))
    return {"name": "FAISS IVF", "seconds": best(lambda: build(name, read_fvecs(rows_path)))[0]}


def ivf_search(rows_path: str, queries_path: str, recall: str) -> Reply:
    import faiss
    import numpy as np
    from ivf import Trial, build, families
    from vectors import read_fvecs

    rows, queries = read_fvecs(rows_path), read_fvecs(queries_path)
    name, (pattern,) = next(families(*rows.shape))
    index = build(name, rows)
    _, truth = faiss.knn(queries, rows, NEIGHBOURS)
    trial = Trial(index, rows, queries, np.linalg.norm(rows[truth[:, -1]].astype(np.float64) - queries, axis=1))
    faiss.ParameterSpace().set_index_parameters(index, trial.tune(pattern, float(recall)))
    seconds, (_, found) = best(lambda: index.search(queries, NEIGHBOURS))
    return {"name": "FAISS IVF", "seconds": seconds, "classes": (found[:, 0] % CLASSES).tolist()}


def peak() -> int:
    """Returns the most bytes that this process or one child has had resident, on Linux, and otherwise 0."""
    if sys.platform != "linux":
        return 0
    import resource

    own = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return 1024 * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


JOBS: dict[str, Callable[..., Reply]] = {
    "read": read, "convert": convert, "images": images, "search": search, "predict": predict,
    "simulate": simulate, "package": package, "ivf-build": ivf_build, "ivf-search": ivf_search,
}


def main() -> None:
    use_fastest_kernels()
    try:
        reply = JOBS[sys.argv[1]](*sys.argv[2:])
        reply["peak"] = peak()
    except ImportError as error:
        if Path(__file__).with_name(f"{error.name}.py").exists():
            raise
        reply = {"missing": f"{error.name or 'a package that it needs'} is not installed"}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
