"""Time FAISS's IVF-Flat for `experiments vault --peer`, and print the result as JSON.

Usage: ivf.py ROWS.fvecs QUERIES.fvecs TRUTH.json RECALL CORES
"""

import bisect
import json
import math
import sys
import time
from typing import Callable

import faiss
import numpy as np
import numpy.typing as npt

Vectors = npt.NDArray[np.float32]

K = 10
PASSES = 3
SINGLE_QUERIES = 1000


def read_fvecs(path: str) -> Vectors:
    values = np.fromfile(path, dtype=np.float32)
    columns = int(values[:1].view(np.int32)[0])
    return np.ascontiguousarray(values.reshape(-1, columns + 1)[:, 1:])


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    rows, queries = read_fvecs(sys.argv[1]), read_fvecs(sys.argv[2])
    target, cores = float(sys.argv[4]), int(sys.argv[5])
    faiss.omp_set_num_threads(cores)
    count, columns = rows.shape

    # FAISS advises 4√n lists, and at least 39 rows for each.
    lists = 2 ** round(math.log2(min(4 * math.sqrt(count), count / 39)))
    index = faiss.index_factory(columns, f"IVF{lists},Flat")
    build = seconds(lambda: index.train(rows)) + seconds(lambda: index.add(rows))

    with open(sys.argv[3]) as truth:
        farthest = np.array(json.load(truth)["Truth"])[:, K - 1] * (1 + 1e-12)

    def recall(probes: int) -> float:
        index.nprobe = probes
        _, found = index.search(queries, K)
        return float(np.mean([
            (ids >= 0) & (np.linalg.norm(rows[ids].astype(np.float64) - query, axis=1) <= limit)
            for ids, query, limit in zip(found, queries, farthest)
        ]))

    most = 2
    while most < lists and recall(most) <= target:
        most *= 2
    probes = max(1, most // 2 + bisect.bisect_right(range(most // 2 + 1, most), target, key=recall))
    faiss.cvar.indexIVF_stats.reset()
    reached = recall(probes)
    read = faiss.cvar.indexIVF_stats.ndis / len(queries) / count

    batch = min(seconds(lambda: index.search(queries, K)) for _ in range(PASSES))
    some = queries[:SINGLE_QUERIES]
    singly = math.inf
    for index.parallel_mode in (0, 1):  # 1 spreads one query's lists over the cores
        for _ in range(PASSES):
            singly = min(singly, seconds(lambda: [index.search(query[None], K) for query in some]))

    json.dump({
        "name": f"FAISS {faiss.__version__} IVF{lists},Flat, {probes} probes",
        "recall": reached,
        "read": read,
        "space": rows.nbytes + 8 * count + 4 * columns * lists,
        "build": build,
        "batch": len(queries) / batch,
        "single": len(some) / singly,
    }, sys.stdout)


if __name__ == "__main__":
    main()
