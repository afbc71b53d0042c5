"""Run folders with made-up predictions, in the layout that training leaves."""

import csv
import json

import numpy as np
import pandas as pd

from benchmark.runs import store


def cohort(patients=120, seed=0):
    """Two cases per patient, who is positive one time in three."""
    patient = np.repeat(np.arange(patients), 2)
    return pd.DataFrame(
        {
            "id": [f"case{index:05}" for index in range(len(patient))],
            "patient": [f"MRN{number:05}" for number in patient],
            "label": (patient % 3 == 0).astype(int),
            "group": [f"MRN{number:05}" for number in patient],
            "lot": patient // 3,
            "noise": np.random.default_rng(seed).normal(size=patients)[patient],
        }
    )


def write_run(folder, split, measurements=None, **record):
    """`split` has split.csv's columns and `logit`."""
    folder.mkdir(parents=True)
    split.drop(columns="logit").to_csv(folder / store.SPLIT, index=False)
    predicted = split[split["part"].isin(["val", "test"])]
    predicted = predicted[["id", "patient", "part", "label", "logit"]]
    # Shuffled, since rows are to be matched by id.
    predicted.sample(frac=1, random_state=0).to_csv(folder / store.PREDICTIONS, index=False)
    (folder / store.MEASUREMENTS).write_text(json.dumps(measurements or {}))
    (folder / store.CONFIG).write_text("predict_train: false")
    defaults = {
        "dataset": "toy",
        "recipe": "model",
        "protocol": "holdout",
        "budget": "quick",
        "fold": 0,
        "folds": 1,
        "seed": 0,
        "variant": "0123456789abcdef",
        "seconds": 42.0,
        "marks": ["simulated"],
        "view": "lesion crop",
        "hardware": "a processor",
        "precision": "32",
        "versions": {"torch": "2.9"},
    }
    store.mark_complete(folder, store.Record(**defaults | record))
    return store.Run.open(folder)


def write_row(out, name, skill=2.0, folds=1, seeds=1, cases=None, measurements=None, **record):
    """A method whose classes' logits lie `skill` apart."""
    cases = cohort() if cases is None else cases
    record = {"dataset": "toy", "recipe": name, "folds": folds} | record
    record.setdefault("protocol", f"cv{folds}" if folds > 1 else "holdout")
    rng = np.random.default_rng(list(name.encode()))
    runs = []
    for seed in range(seeds):
        for fold in range(folds):
            turn = (cases["lot"] - fold) % max(folds, 3)
            split = cases.drop(columns=["lot", "noise"]).assign(
                part=np.select([turn == 0, turn == 1], ["test", "val"], "train"),
                logit=skill * (cases["label"] - 0.6) + cases["noise"] + rng.normal(size=len(cases)),
            )
            home = out / "runs" / "toy" / (name if name.isalpha() else "recipe")
            folder = home / f"key{len(list(home.glob('*'))):03}"
            runs.append(write_run(folder, split, measurements, fold=fold, seed=seed, **record))
    return store.Row(record["dataset"], name, tuple(runs))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def results(out):
    return {(row["recipe"], row["metric"]): row for row in read_csv(out / "results.csv")}
