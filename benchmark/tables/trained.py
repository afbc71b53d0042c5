"""A trained table's values, from its rows' run folders."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import chdtri

from benchmark import scoring
from benchmark.report.entries import BoardEntry
from benchmark.runs import store
from benchmark.scoring import Comparison, Estimate, Score, Significance
from benchmark.scoring.comparison import mismatch
from benchmark.scoring.intervals import TAIL, percentile_interval
from benchmark.scoring.ranking import LEVEL, adjust
from benchmark.tables import measures, tolerance
from benchmark.tables.claims import printed_gain
from benchmark.tables.measures import Column
from benchmark.tables.plan import Line
from datamodules.splits import SUBGROUP


class Trained:
    """The lines of one table that share a protocol. A value is None where there is none."""

    def __init__(self, lines: Sequence[Line], entries: Mapping[Line, BoardEntry]) -> None:
        self.lines = lines
        self.entries = {line.row.name: entries[line] for line in lines}
        self._scored = cache(self._score)
        self._paired = cache(self._pair)
        self.caveats: dict[str, None] = {}

    def value(self, line: Line, column: Column) -> Estimate | None:
        name, measure = line.row.name, column.measure
        if not self.entries[name].predictions:
            return None
        if measure in measures.MEASURED:
            return _measured(self.entries[name], measure)
        if measure in measures.OMNIBUS:
            return self._omnibus(line.row.against, measure)
        if column.is_paired:
            return self._against(line, column)
        if column.scope == measures.SD:
            return _spread(self.entries[name].score.folds.get(measure))
        if not (score := self._scored(name, column.scope)):
            return None
        if measure in measures.CONFUSION:
            return percentile_interval(score.confusion[measure], score.resampled[measure])
        labels = score.predictions.labels
        sizes = {"cases": len(labels), "positives": labels.sum(), "negatives": (1 - labels).sum()}
        return Estimate(int(sizes[measure])) if measure in sizes else score.metrics.get(measure)

    def tolerance(self, line: Line, column: Column) -> Estimate | None:
        """The printed values that would agree. None where only the rerun's own value does."""
        name, measure, tested = line.row.name, column.measure, line.table.declared.tested
        if measure not in measures.SCORES | measures.CONFUSION:
            return None
        if not (rerun := self.value(line, column)):
            return None
        if column.scope == measures.SD:
            return tolerance.of_spread(rerun)
        scope = "" if column.scope == measures.GAP else column.scope
        score, tested = (
            self._scored(name, scope),
            tested if tested and tested.subset == scope else None,
        )
        assert score
        if column.scope == measures.GAP:
            return tolerance.of_mean(rerun, tolerance.stretch(measure, score, tested))
        return tolerance.of_score(column, score, line.row, tested)

    def is_reversed(self, line: Line, column: Column) -> bool:
        """Where the paper prints nothing to tell its direction by, `against` is the better row."""
        if not (column.is_p_value and column.is_paired):
            return False
        if not (pair := self._family(line.row.against).get(line.row.name)):
            return False
        tested = Column("auroc" if column.measure.startswith("delong") else "accuracy")
        (reference,) = (row for row in line.table.rows if row.name == line.row.against)
        printed, _ = printed_gain(reference, line.row, tested) or (0, None)
        return pair.differences[tested.measure].value * (printed or 1) < 0

    def gain(self, line: Line, other: Line, column: Column) -> Estimate | None:
        pair = self._paired(line.row.name, other.row.name, column.scope)
        return pair.differences.get(column.measure) if pair else None

    def _score(self, name: str, scope: str) -> Score | None:
        entry = self.entries[name]
        if scope == measures.TRAIN:
            return scoring.score(entry.training) if entry.training else None
        if scope == measures.SMALL:
            return entry.small
        if scope:
            subgroup, _, value = scope.partition("=")
            every = entry.score.predictions
            chosen = every.cases.get(SUBGROUP + subgroup) == value
            return scoring.score(every.subset(chosen)) if np.any(chosen) else None
        return entry.score

    def _pair(self, reference: str, name: str, scope: str = "") -> Comparison | None:
        if not (self.entries[reference].predictions and self.entries[name].predictions):
            return None
        first, second = self._scored(reference, scope), self._scored(name, scope)
        if not (first and second) or mismatch(first.predictions, second.predictions):
            return None
        return scoring.compare(first, second)

    def _family(self, reference: str) -> dict[str, Comparison]:
        names = [line.row.name for line in self.lines if line.row.against == reference]
        pairs = {name: self._paired(reference, name) for name in names if name != reference}
        return {name: pair for name, pair in pairs.items() if pair}

    def _noted(self, title: str, test: Significance) -> Significance:
        if test.note:
            self.caveats[f"{title}: {test.note}."] = None
        return test

    def _test(self, pair: Comparison, measure: str) -> Significance:
        if measure.startswith("delong"):
            return self._noted("DeLong's test", pair.delong)
        if measure.startswith("mcnemar"):
            return self._noted("McNemar's test", pair.mcnemar)
        return self._noted("The t-test", pair.over_folds("accuracy"))

    def _against(self, line: Line, column: Column) -> Estimate | None:
        family, measure = self._family(line.row.against), column.measure
        if not (pair := family.get(line.row.name)):
            return None
        if column.scope:
            return pair.differences.get(measure)
        if measure.endswith("_holm"):
            tests = adjust({name: self._test(other, measure) for name, other in family.items()})
            return Estimate(tests[line.row.name].p_holm)
        test = self._test(pair, measure)
        return Estimate(test.p if column.is_p_value else test.statistic)

    def _omnibus(self, reference: str, measure: str) -> Estimate | None:
        if not (pairs := list(self._family(reference).values())):
            return None
        scores = [pairs[0].first, *(pair.second for pair in pairs)]
        q = self._noted("Cochran's Q", scoring.compare_all(scores))
        tests = adjust(dict(enumerate(pair.mcnemar for pair in pairs))).values()
        values = {
            "models": len(scores),
            "cochran_q": q.statistic,
            "cochran_df": q.df or math.nan,
            "cochran_p": q.p,
            "pairs": len(pairs),
            "significant": sum(one.test.p < LEVEL for one in tests),
            "significant_holm": sum(one.p_holm < LEVEL for one in tests),
        }
        return Estimate(values[measure])


def _measured(entry: BoardEntry, measure: str) -> Estimate | None:
    """The mean over the row's folds and seeds."""
    if measure == "epochs":
        curves = [path for run in entry.runs if (path := run.folder / store.CURVES).is_file()]
        counts = [pd.read_csv(path)["val_loss"].count() for path in curves]
        return Estimate(float(np.mean(counts))) if counts else None
    mean = entry.seconds if measure == "training_time" else entry.mean(measure)
    return None if mean is None else Estimate(mean)


def _spread(folds: pd.Series | None) -> Estimate | None:
    """The standard deviation over folds, with its chi-squared interval."""
    if folds is None or len(folds) < 2:
        return None
    spread, df = folds.std(skipna=False), len(folds) - 1
    low, high = spread * np.sqrt(df / chdtri(df, np.array([TAIL, 1 - TAIL])))
    return Estimate(float(spread), float(low), float(high))
