"""Time FAISS's approximate indexes for `experiments vault --peer`, and print a JSON list of the results.

Usage: ivf.py ROWS.fvecs QUERIES.fvecs TRUTH.json RECALL CORES

Each index is set to the least effort that reaches the recall, less a tenth of a point. One that cannot is left out.
"""

import bisect
import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np

from blas import use_fastest_kernels
from vectors import Vectors, read_fvecs

K = 10
PASSES = 3
SINGLE_QUERIES = 1000
MOST_EFFORT = 4096
TOLERANCE = 0.001


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def families(count: int, columns: int) -> Iterator[tuple[str, list[str]]]:
    """Yields each index's name for FAISS, and the settings to try, with a place for the effort."""
    # FAISS advises 4√n lists, and at least 39 rows for each.
    lists = 2 ** round(math.log2(min(4 * math.sqrt(count), count / 39)))
    yield f"IVF{lists},Flat", ["nprobe={}"]
    if columns >= 16:
        settings = [f"k_factor_rf={factor},nprobe={{}}" for factor in (2, 4, 8, 16)]
        yield f"IVF{lists},PQ{columns // 2}x4fs,RFlat", settings
    yield "HNSW16", ["efSearch={}"]


def build(name: str, rows: Vectors) -> Any:
    index = faiss.index_factory(rows.shape[1], name)
    index.train(rows)
    index.add(rows)
    return index


class Trial:
    def __init__(self, index: Any, rows: Vectors, queries: Vectors, farthest: Any) -> None:
        """farthest is each query's distance to its last true neighbour."""
        self.index = index
        self.rows = rows
        self.queries = queries
        self.farthest = farthest

    def recall(self, setting: str) -> float:
        faiss.ParameterSpace().set_index_parameters(self.index, setting)
        _, found = self.index.search(self.queries, K)
        return float(np.mean([
            (ids >= 0) & (np.linalg.norm(self.rows[ids].astype(np.float64) - query, axis=1) <= limit)
            for ids, query, limit in zip(found, self.queries, self.farthest * (1 + 1e-12))
        ]))

    def tune(self, pattern: str, target: float) -> str | None:
        """Returns the setting with the least effort that reaches the target."""
        most = 1
        reached = 0.0
        while True:
            before = reached
            reached = self.recall(pattern.format(most))
            if reached >= target:
                break
            if most >= MOST_EFFORT or (most > 32 and reached == before):
                return None
            most *= 2
        efforts = range(most // 2 + 1, most)
        least = efforts.start + bisect.bisect_left(efforts, target, key=lambda e: self.recall(pattern.format(e)))
        return pattern.format(least)

    def time(self, setting: str) -> dict[str, float]:
        recall = self.recall(setting)
        batch = min(seconds(lambda: self.index.search(self.queries, K)) for _ in range(PASSES))
        some = self.queries[:SINGLE_QUERIES]
        singly = math.inf
        lists = faiss.try_extract_index_ivf(self.index)
        for mode in (1, 0) if isinstance(self.index, faiss.IndexIVFFlat) else (0,):
            if lists is not None:
                lists.parallel_mode = mode  # 1 spreads one query's lists over the cores
            for _ in range(PASSES):
                singly = min(singly, seconds(lambda: [self.index.search(query[None], K) for query in some]))
        return {"recall": recall, "batch": len(self.queries) / batch, "single": len(some) / singly}


def main() -> None:
    use_fastest_kernels()
    rows = read_fvecs(sys.argv[1])
    queries = read_fvecs(sys.argv[2])
    with open(sys.argv[3]) as truth:
        farthest = np.array(json.load(truth)["Truth"])[:, K - 1]
    target = float(sys.argv[4]) - TOLERANCE
    faiss.omp_set_num_threads(int(sys.argv[5]))

    results = []
    for name, patterns in families(*rows.shape):
        start = time.perf_counter()
        index = build(name, rows)
        built = time.perf_counter() - start
        trial = Trial(index, rows, queries, farthest)
        settings = filter(None, (trial.tune(pattern, target) for pattern in patterns))
        timed = {setting: trial.time(setting) for setting in settings}
        if timed:
            best = max(timed, key=lambda setting: timed[setting]["batch"])
            results.append({
                **timed[best],
                "name": f"FAISS {faiss.__version__} {name}, {best}",
                "space": len(faiss.serialize_index(index)),
                "build": built,
            })
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
