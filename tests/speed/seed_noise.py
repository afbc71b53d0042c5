"""Does mixed precision change AUROC? `python -m tests.speed.seed_noise DATA RECIPE [RECIPE ...]`"""

import os
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmark.cli import main
from benchmark.runs import store
from datamodules.utils import hardware

SEEDS = range(5)


def aurocs(data, recipe, fast):
    """One per seed, on the hold-out test part at the quick budget."""
    options = [f"--config={recipe}", "--config=recipes/budgets/quick.yaml", f"--data.source={data}"]
    options += [] if fast else ["--trainer.precision=32-true"]
    with (
        tempfile.TemporaryDirectory() as out,
        # A shared cache would hand one side's trained stages to the other.
        patch.dict(os.environ, NODULEBENCH_CACHE=f"{out}/cache"),
        redirect_stdout(sys.stderr),
    ):
        for seed in SEEDS:
            assert main(["fit", *options, f"--seed_everything={seed}", f"--out={out}"]) == 0
        runs = store.find_runs(Path(out, "runs"))
        tables = [pd.read_csv(run.folder / store.PREDICTIONS) for run in runs]
    tested = [table[table.part == "test"] for table in tables]
    return np.array([roc_auc_score(table.label, table.logit) for table in tested])


if __name__ == "__main__":
    data, *recipes = sys.argv[1:]
    print(f"{hardware.describe()}, {hardware.best_precision()}\n")
    print("| Recipe | Default precision | fp32 |\n|---|---|---|")
    for recipe in recipes:
        sides = aurocs(data, recipe, fast=True), aurocs(data, recipe, fast=False)
        cells = [f"{side.mean():.3f} (SD {side.std(ddof=1):.3f})" for side in sides]
        print(f"| {recipe} | {' | '.join(cells)} |", flush=True)
