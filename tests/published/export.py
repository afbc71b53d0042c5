"""Write runs as the files in docs/predictions: `python -m tests.published.export RUNS... TARGET`

RUNS are folders of runs on one test set. TARGET is a folder that gets one file per row or, for a
single row, a CSV file.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmark.report.boards import arrange
from benchmark.report.sources import gather
from benchmark.scoring.predictions import Rules
from datamodules.manifest import PATIENTS_UNKNOWN
from datamodules.utils.files import write_text


def rows_of(entry):
    """The test cases, with the decisions that each model's validation threshold gave."""
    scored = entry.predictions
    cases = scored.cases
    table = cases[["id", "patient", "fold"]].assign(label=scored.labels)
    if PATIENTS_UNKNOWN in entry.marks:
        copies = cases["group"].where(cases["group"].duplicated(keep=False))
        numbers = pd.Series(pd.factorize(copies)[0] + 1, dtype="Int64").where(copies.notna())
        table = table.assign(patient=numbers).rename(columns={"patient": "copy_group"})
    models = pd.concat(
        table.assign(replicate=number, logit=logits, decision=decisions.astype(int))
        for number, (logits, decisions) in enumerate(
            zip(scored.logits, scored.decisions, strict=True)
        )
    )
    return models.drop(columns=[n for n in ("fold", "replicate") if models[n].nunique() == 1])


def export(runs, target):
    (board,) = arrange(gather(runs, Rules()))
    assert board.scored == board.entries, "some rows are unfinished"
    assert target.suffix != ".csv" or len(board.entries) == 1
    for entry in board.entries:
        path = target if target.suffix == ".csv" else target / f"{entry.name}.csv"
        write_text(path, rows_of(entry).to_csv(index=False, float_format="%.6g"))


if __name__ == "__main__":
    *runs, target = map(Path, sys.argv[1:])
    export(runs, target)
