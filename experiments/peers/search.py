#!/usr/bin/python3
"""Compares `experiments search` with the exact searches of FAISS, scikit-learn and SciPy, and prints a Markdown table.

A workload is KIND:ROWS:COLUMNS:QUERIES:K, then optionally :manhattan or :cosine, and :single for one query a call.
KIND is gauss, uniform, skewed, bytes, embedding, or fashion (from Debian's dataset-fashion-mnist).
Manhattan and cosine are compared with scikit-learn alone. Every time is the best of three passes, and a peer
gets more of them if they are short.
"""
import argparse
import functools
import gzip
import json
import os
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from blas import use_fastest_kernels

Matrix = NDArray[Any]
Search = Callable[[Matrix], Any]


def draw(kind: str, count: int, columns: int) -> Matrix:
    random = np.random.default_rng(count + columns)
    if kind == "fashion":
        files = sorted(Path("/usr/share/datasets/fashion-mnist").glob("*-images-*.gz"), reverse=True)
        pixels = b"".join(gzip.decompress(file.read_bytes())[16:] for file in files)
        return np.frombuffer(pixels, np.uint8).reshape(-1, columns)[:count]
    if kind == "bytes":
        return random.integers(256, size=(count, columns), dtype=np.uint8)
    if kind == "uniform":
        return random.random((count, columns), np.float32)
    values: Matrix = random.standard_normal((count, columns), np.float32)
    if kind == "embedding":  # 200 topics, whose spread falls off by a power of the axis
        topics = random.standard_normal((200, columns))[random.integers(200, size=count)]
        axes, _ = np.linalg.qr(random.standard_normal((columns, columns)))
        values = (0.8 * topics + 0.6 * values) * np.arange(1, columns + 1) ** -0.6 @ axes
    elif kind == "skewed":  # heavy tails, in columns of very different sizes
        values = np.exp(values + random.standard_normal(columns, np.float32))
    elif kind != "gauss":
        raise SystemExit(f"unknown kind {kind}")
    return values


def ours(binary: str, rows: Matrix, queries: Matrix, flags: list[str]) -> tuple[dict[str, float], Matrix]:
    with tempfile.TemporaryDirectory() as folder:
        for name, vectors in ("base", rows), ("queries", queries):
            np.insert(vectors.view(np.int32), 0, vectors.shape[1], axis=1).tofile(f"{folder}/{name}.fvecs")
        files = [f"--base={folder}/base.fvecs", f"--queries={folder}/queries.fvecs", f"--out={folder}/out"]
        time.sleep(0.3)  # until the peers' threads stop spinning
        times = json.loads(subprocess.check_output([binary, "search", *files, *flags]))
        return times, np.fromfile(f"{folder}/out", np.int32).reshape(len(queries), -1)[:, 1:]


def verify(rows: Matrix, queries: Matrix, found: Matrix, metric: str) -> None:
    distances = cdist(queries, rows, "cityblock" if metric == "manhattan" else metric)
    nearest = np.sort(distances)[:, : found.shape[1]]
    np.testing.assert_allclose(np.take_along_axis(distances, found, 1), nearest, rtol=1e-12, atol=1e-14)


def panoramas(rows: Matrix, k: int) -> dict[str, Search]:
    """Returns FAISS's exact indexes that rotate the rows and stop a distance early, if this FAISS has them."""
    count, columns = rows.shape
    if not hasattr(faiss, "IndexFlatPanorama") or columns < 64 or count < 4 * columns:
        return {}
    searches: dict[str, Search] = {}
    for levels in "16_512", "32":
        index = faiss.index_factory(columns, f"PCA{columns},FlatL2Panorama{levels}")
        index.train(rows)
        index.add(rows)
        searches[f"FAISS Panorama{levels}"] = functools.partial(index.search, k=k)
    return searches


def peers(rows: Matrix, k: int, metric: str, single: bool) -> dict[str, Search]:
    model = NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=-1).fit(rows)
    searches: dict[str, Search] = {"scikit-learn": model.kneighbors}
    if metric == "euclidean" and rows.shape[1] > 6:
        flat = faiss.IndexFlatL2(rows.shape[1])
        flat.add(rows)
        searches["FAISS"] = lambda queries: flat.search(queries, k)
        searches |= panoramas(rows, k)
    if metric == "euclidean" and rows.shape[1] <= 10:
        tree = cKDTree(rows)
        searches["SciPy"] = lambda queries: tree.query(queries, k, workers=1 if single else -1)
    return searches


def best_time(search: Search, calls: list[Matrix]) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.1:  # short passes are noisy
        times.append(timeit.timeit(lambda: [search(call) for call in calls], number=1))
    return min(times)


def compare(binary: str, workload: str) -> str:
    kind, *fields = workload.split(":")
    (count, columns, batch, k), options = map(int, fields[:4]), fields[4:]
    single = "single" in options
    metric = next((option for option in options if option != "single"), "euclidean")
    rows, queries = np.split(draw(kind, count + batch, columns).astype(np.float32), [count])

    times, found = ours(binary, rows, queries, [f"-k{k}", f"--metric={metric}", f"--single={single}"])
    verify(rows, queries[:4], found[:4], metric)
    calls = np.split(queries, batch if single else 1)
    theirs, peer = min((best_time(search, calls), name) for name, search in peers(rows, k, metric, single).items())
    mine = times["search_seconds"]
    return (
        f"| `{workload}` | {batch / mine:,.0f} | {peer} {batch / theirs:,.0f} | {theirs / mine:.1f}× "
        f"| {1000 * times['build_seconds']:.0f} / {1000 * times['read_seconds']:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--avx2", action="store_true", help="keep hushknn and OpenBLAS from using AVX-512")
    parser.add_argument("binary", help="the experiments command")
    parser.add_argument("workloads", nargs="+")
    args = parser.parse_args()
    if args.avx2:
        os.environ["GODEBUG"] = "cpu.avx512f=off"

    use_fastest_kernels(avx512=not args.avx2)

    print("| Workload | Queries/s | Best peer | Ratio | Build / read, ms |\n|---|--:|--:|--:|--:|")
    for workload in args.workloads:
        print(compare(args.binary, workload), flush=True)


if __name__ == "__main__":
    main()
