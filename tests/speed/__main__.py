"""`make speed`: the product beside its baselines in one run. Name parts to run only those."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from datamodules.utils import hardware

PARTS = [
    "sweep",
    "epochs",
    "estimates",
    "resampling",
    "reading",
    "radiomics_extraction",
    "commands",
]


def line(result):
    cells = [result.work, f"{result.product:.2f} {result.unit}", "", "", ""]
    if result.baseline is not None:
        ratio = result.baseline / result.product
        cells[2:4] = f"{result.against}: {result.baseline:.2f} {result.unit}", f"{ratio:.2f}x"
    if result.reach is not None:
        target = (
            f"under {result.reach:g} {result.unit}"
            if result.baseline is None
            else f"{result.reach:g}x"
        )
        cells[4] = f"{target}: {'met' if result.met else 'MISSED'}"
    return f"| {' | '.join(cells)} |"


print(f"{hardware.describe()}, {hardware.best_precision()}\n")
print("| Work | nodulebench | Baseline | Ratio | Target |\n|---|---|---|---|---|", flush=True)
with tempfile.TemporaryDirectory() as scratch:
    os.environ["NODULEBENCH_CACHE"] = str(Path(scratch, "cache"))
    for part in sys.argv[1:] or PARTS:
        (folder := Path(scratch, part)).mkdir()
        for result in import_module(f"tests.speed.{part}").measure(folder):
            print(line(result), flush=True)
