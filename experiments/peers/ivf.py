"""Time FAISS's IVF-Flat for `experiments vault --peer`, and print the result as JSON.

Usage: ivf.py ROWS.fvecs QUERIES.fvecs TRUTH.json RECALL CORES
"""

import bisect
import json
import math
import sys
import time
from typing import Any, Callable

import faiss
import numpy as np

from vectors import Vectors, read_fvecs

K = 10
PASSES = 3
SINGLE_QUERIES = 1000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def build(rows: Vectors) -> Any:
    count, columns = rows.shape
    # FAISS advises 4√n lists, and at least 39 rows for each.
    lists = 2 ** round(math.log2(min(4 * math.sqrt(count), count / 39)))
    index = faiss.index_factory(columns, f"IVF{lists},Flat")
    index.train(rows)
    index.add(rows)
    return index


def tune(index: Any, rows: Vectors, queries: Vectors, farthest: Any, target: float) -> float:
    """Sets the fewest probes that pass the target, and returns their recall.

    farthest is each query's distance to its last true neighbour.
    """

    def recall(probes: int) -> float:
        index.nprobe = probes
        _, found = index.search(queries, K)
        return float(np.mean([
            (ids >= 0) & (np.linalg.norm(rows[ids].astype(np.float64) - query, axis=1) <= limit)
            for ids, query, limit in zip(found, queries, farthest * (1 + 1e-12))
        ]))

    most = 2
    while most < index.nlist and recall(most) <= target:
        most *= 2
    probes = max(1, most // 2 + bisect.bisect_right(range(most // 2 + 1, most), target, key=recall))
    faiss.cvar.indexIVF_stats.reset()
    return recall(probes)


def main() -> None:
    rows, queries = read_fvecs(sys.argv[1]), read_fvecs(sys.argv[2])
    faiss.omp_set_num_threads(int(sys.argv[5]))
    count, columns = rows.shape
    start = time.perf_counter()
    index = build(rows)
    built = time.perf_counter() - start
    with open(sys.argv[3]) as truth:
        farthest = np.array(json.load(truth)["Truth"])[:, K - 1]
    reached = tune(index, rows, queries, farthest, float(sys.argv[4]))
    read = faiss.cvar.indexIVF_stats.ndis / len(queries) / count

    batch = min(seconds(lambda: index.search(queries, K)) for _ in range(PASSES))
    some = queries[:SINGLE_QUERIES]
    singly = math.inf
    for index.parallel_mode in (0, 1):  # 1 spreads one query's lists over the cores
        for _ in range(PASSES):
            singly = min(singly, seconds(lambda: [index.search(query[None], K) for query in some]))

    json.dump({
        "name": f"FAISS {faiss.__version__} IVF{index.nlist},Flat, {index.nprobe} probes",
        "recall": reached,
        "read": read,
        "space": rows.nbytes + 8 * count + 4 * columns * index.nlist,
        "build": built,
        "batch": len(queries) / batch,
        "single": len(some) / singly,
    }, sys.stdout)


if __name__ == "__main__":
    main()
