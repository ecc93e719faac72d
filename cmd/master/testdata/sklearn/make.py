"""Writes random tables, and what scikit-learn answers on the pooled rows, for sklearn_test.go.

Run it in this directory. The committed files are from scikit-learn 1.2.1.
"""
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

ROWS, QUERIES, K = 90, 12, 4
NUMBERS = ["age", "dose", "level"]


def table() -> pd.DataFrame:
    random, n = np.random.default_rng(7), ROWS + QUERIES
    rows = pd.DataFrame({
        "age": random.normal(50, 15, n).round(3),
        "dose": random.lognormal(0, 1, n).round(4),
        "level": random.normal(-200, 90, n).round(2),
        "ward": random.choice(["day", "icu", "surgery"], n),
    })
    score = rows.age / 15 + rows.dose + (rows.ward == "icu") + random.normal(0, 1, n)
    rows["grade"] = pd.qcut(score, 3, labels=["a", "b", "c"]).astype(str)
    rows["cost"] = (score * 100 - 400).round(2)
    rows.loc[[5, ROWS + 1], "dose"] = np.nan
    rows.iloc[ROWS] = rows.iloc[3]  # an exact match
    return rows


def features(rows: pd.DataFrame) -> Any:
    known = rows[NUMBERS][:ROWS]
    scaled = ((rows[NUMBERS] - known.mean()) / known.std(ddof=0)).fillna(0)
    return np.hstack([scaled, pd.get_dummies(rows.ward).astype(float)])


def main() -> None:
    rows = table()
    for site in range(3):
        rows[site * 30:site * 30 + 30].to_csv(f"site{site + 1}.csv", index=False)
    rows[ROWS:].to_csv("queries.csv", index=False)
    x, grade, cost = features(rows), rows.grade.to_numpy(), rows.cost.to_numpy()

    runs = []
    for metric in ["euclidean", "manhattan", "cosine"]:
        for weights in ["uniform", "distance"]:
            options = {"n_neighbors": K, "metric": metric, "weights": weights}
            classifier = KNeighborsClassifier(**options).fit(x[:ROWS], grade[:ROWS])
            classes = classifier.predict(x[ROWS:])
            shares = classifier.predict_proba(x[ROWS:])
            means = KNeighborsRegressor(**options).fit(x[:ROWS], cost[:ROWS]).predict(x[ROWS:])
            precision, recall, _, _ = metrics.precision_recall_fscore_support(grade[ROWS:], classes, zero_division=0)
            folds = PredefinedSplit(np.argsort(np.argsort(grade[:ROWS], kind="stable")) % 5)
            runs.append({
                "metric": metric,
                "weights": weights,
                "classes": classes.tolist(),
                "probabilities": shares.ravel().tolist(),
                "means": means.tolist(),
                "accuracy": metrics.accuracy_score(grade[ROWS:], classes),
                "balanced": metrics.balanced_accuracy_score(grade[ROWS:], classes),
                "auc": metrics.roc_auc_score(grade[ROWS:], shares, multi_class="ovr"),
                "averageprecision": metrics.average_precision_score(pd.get_dummies(grade[ROWS:]), shares),
                "precision": precision.tolist(),
                "recall": recall.tolist(),
                "confusion": metrics.confusion_matrix(grade[ROWS:], classes).tolist(),
                "rmse": metrics.mean_squared_error(cost[ROWS:], means) ** 0.5,
                "mae": metrics.mean_absolute_error(cost[ROWS:], means),
                "validated": np.mean(cross_val_predict(classifier, x[:ROWS], grade[:ROWS], cv=folds) == grade[:ROWS]),
            })
    Path("expected.json").write_text("[\n" + ",\n".join(json.dumps(run) for run in runs) + "\n]\n")


if __name__ == "__main__":
    main()
