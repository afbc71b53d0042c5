"""A five-fold sweep of three networks from a cold cache, from process start to exit."""

import os
import sys
from unittest.mock import patch

import pandas as pd

from datamodules.utils import hardware
from tests.speed.subset import write_subset
from tests.speed.timing import NODULEBENCH, Result, call, seconds

NETWORKS = "bt_ll", "clahe_efficientnet_b0", "clahe_resnet50"
EPOCHS = 3


def write_cases(folder, count):
    """Without parts, so that each program makes its own folds."""
    table = write_subset(folder, count, 0)
    pd.read_csv(table).drop(columns="part").to_csv(table, index=False)
    return table


def measure(folder):
    count, budget = (1000, "paper") if hardware.gpus() else (200, "quick")
    table = write_cases(folder / "data", count)
    sweep = [NODULEBENCH, "bench", f"--data={table}", f"--out={folder / 'out'}", "--protocol=cv5"]
    sweep += [f"--budget={budget}", f"--set=budget.epochs={EPOCHS}", "--recipes", *NETWORKS]
    with patch.dict(os.environ, NODULEBENCH_CACHE=str(folder / "cold")):
        product = seconds(lambda: call(*sweep))
    student = [sys.executable, "-m", "tests.reference.plain", table, *NETWORKS]
    student += [f"--budget={budget}", f"--epochs={EPOCHS}", "--folds=5"]
    plain, tuned = seconds(lambda: call(*student)), seconds(lambda: call(*student, "--tuned"))

    if hardware.gpus():
        reach = 3, None
    else:
        reach = (1.3, None) if hardware.best_precision() == "32-true" else (3, 1.5)
    work = f"Five folds of {len(NETWORKS)} networks, {count} images"
    return [
        Result(work, product, plain, "plain", reach[0]),
        Result(work, product, tuned, "tuned", reach[1]),
    ]
