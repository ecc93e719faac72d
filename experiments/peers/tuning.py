"""Score a tuned federation beside scikit-learn, on the same splits of some tables.

Each table is a CSV file with a header, and its label is the last column. The score is the AUC for two classes, the
accuracy for more, and the RMSE in regression.
"""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

SITES = 5
MOST_TESTED = 3000
KS = [1, 2, 3, 5, 7, 9, 12, 15, 20, 25, 32, 40, 50]
SCORERS = {"auc": "roc_auc", "accuracy": "accuracy", "rmse": "neg_root_mean_squared_error"}
COLUMNS = ["untuned", "tuned", "pooled linear", "pooled kNN", "one site's linear", "seconds to tune"]


def run(*command: Any) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def federation_scores(commands: Path, sites: list[Any], test: Any, measure: str) -> tuple[float, float, float]:
    """Return the scores of init's file and of the tuned one, and the seconds that tuning took."""
    master = commands / "master"
    label = test.columns[-1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(master, "keygen", "--key", folder / "master.key")
        init = [master, "init", "--key", folder / "master.key", "--address", "127.0.0.1:4001", "--label", label]
        simulate = [master, "simulate"]
        for number, site in enumerate(sites):
            path = folder / f"{number}.csv"
            site.to_csv(path, index=False)
            key = run(commands / "slave", "keygen", "--key", folder / f"{number}.key").strip()
            init += ["--site", f"site{number}={key}", "--sample", path]
            simulate += ["--site", path]
        # Probabilities change no class, and the AUC needs them.
        init += ["--regress"] if measure == "rmse" else ["--output", "probabilities"]
        test.to_csv(folder / "test.csv", index=False)

        def score(text: str) -> float:
            (folder / "file.toml").write_text(text)
            run(*simulate, "--federation", folder / "file.toml", "--scores", folder / "scores", folder / "test.csv")
            return float(json.loads((folder / "scores").read_text())[measure])

        untuned = score(run(*init))
        start = time.monotonic()
        tuned = run(*simulate, "--federation", folder / "file.toml", "--tune")
        seconds = time.monotonic() - start
        return untuned, score(tuned), seconds


def peer_score(model: Any, train: Any, test: Any, measure: str) -> float:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )
    fitted = make_pipeline(encoder, model).fit(train.iloc[:, :-1], train.iloc[:, -1])
    return abs(float(get_scorer(SCORERS[measure])(fitted, test.iloc[:, :-1], test.iloc[:, -1])))


def score_split(table: Any, seed: int, measure: str, options: argparse.Namespace) -> list[float]:
    shuffled = table.sample(frac=1, random_state=seed)
    tested = min(len(table) * 3 // 10, MOST_TESTED)
    test = shuffled[:tested]
    train = shuffled[tested:]
    sites = np.array_split(train.sort_values(options.by, kind="stable") if options.by else train, SITES)
    untuned, tuned, seconds = federation_scores(options.bin, sites, test, measure)

    linear = Ridge() if measure == "rmse" else LogisticRegression(max_iter=1000)
    nearest = KNeighborsRegressor() if measure == "rmse" else KNeighborsClassifier()
    chosen = GridSearchCV(nearest, {"n_neighbors": KS}, scoring=SCORERS[measure], cv=4)
    pooled = [peer_score(model, train, test, measure) for model in (linear, chosen)]
    alone = float(np.mean([peer_score(linear, site, test, measure) for site in sites]))
    unit = 1 if measure == "rmse" else 100
    return [unit * score for score in (untuned, tuned, *pooled, alone)] + [seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--bin", required=True, type=Path, help="the folder of master and slave")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--regress", action="store_true")
    parser.add_argument("--by", help="deal the rows to the sites in the order of this column")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    print("table", "score", *COLUMNS, sep=",")
    means = []
    for path in options.tables:
        table = pd.read_csv(path)
        measure = "rmse" if options.regress else "auc" if table.iloc[:, -1].nunique() == 2 else "accuracy"
        means.append(np.mean([score_split(table, seed, measure, options) for seed in range(options.splits)], axis=0))
        print(path.stem, measure, *(f"{value:.4g}" for value in means[-1]), sep=",", flush=True)
    print("mean", "", *(f"{value:.4g}" for value in np.mean(means, axis=0)), sep=",")


if __name__ == "__main__":
    main()
