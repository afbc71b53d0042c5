"""rnnet_mst/table1's two rows from a cold cache, two epochs a phase, start to finish."""

import os
import sys
from unittest.mock import patch

from datamodules.utils import hardware
from tests.speed.subset import write_subset
from tests.speed.timing import NODULEBENCH, Result, call, seconds


def measure(folder):
    train, held_out = (752, 160) if hardware.gpus() else (64, 16)
    table = write_subset(folder / "data", train, held_out)
    student = sys.executable, "-m", "tests.reference.plain", table, "resnet50", "rnnet_mst"
    plain, tuned = seconds(lambda: call(*student)), seconds(lambda: call(*student, "--tuned"))
    options = [
        "--data",
        table,
        "--protocol=holdout",
        "--set=budget.epochs=2",
        "--out",
        folder / "out",
    ]
    rows = ["--rows", "ResNet-50", "RNNet-MST"]
    with patch.dict(os.environ, NODULEBENCH_CACHE=str(folder / "cold")):
        product = seconds(lambda: call(NODULEBENCH, "table", "rnnet_mst/table1", *rows, *options))
    work = f"rnnet_mst/table1, {train} images"
    return [Result(work, product, plain, "plain", 3), Result(work, product, tuned, "tuned", None)]
