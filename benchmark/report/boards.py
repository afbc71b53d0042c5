"""Which entries share a table: those that met the same cases, so that any two can be paired."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from benchmark import scoring
from benchmark.report.entries import UNKNOWN, BoardEntry
from benchmark.scoring import Comparison, Estimate, Predictions, Significance
from benchmark.scoring.comparators import comparator
from benchmark.scoring.comparison import mismatch, share_patients, unpaired_difference
from benchmark.scoring.metrics import POOLED
from benchmark.scoring.ranking import AdjustedTest, adjust
from datamodules.manifest import PATIENTS_UNKNOWN

Pair = tuple[BoardEntry, BoardEntry]


@dataclass(eq=False)
class Board:
    dataset: str
    protocol: str
    entries: list[BoardEntry] = field(default_factory=list)
    # Why these entries are not in an earlier table of the same data.
    refusal: str = ""
    # Tells apart the tables of one data set.
    qualifier: str = ""
    trained_on: str = ""
    # It repeats another table's models on only the cases that have a comparator.
    is_subset: bool = False
    # For an external test: each row's own results on the data that it was trained on.
    internal: dict[BoardEntry, BoardEntry] = field(default_factory=dict)

    @property
    def scored(self) -> list[BoardEntry]:
        return [entry for entry in self.entries if entry.predictions]

    @property
    def models(self) -> list[BoardEntry]:
        """The best first."""
        return [entry for entry in self.ranked if not entry.is_comparator]

    @property
    def comparators(self) -> list[BoardEntry]:
        return [entry for entry in self.ranked if entry.is_comparator]

    @property
    def described(self) -> BoardEntry:
        """The entry that knows the most about the cases."""
        return max(self.scored, key=lambda entry: (len(entry.cohort.cases["id"]), len(entry.folds)))

    @property
    def class_names(self) -> Sequence[str]:
        return self.described.cohort.class_names

    @property
    def unit(self) -> str:
        """What is counted: cases, lesions or patients."""
        return f"{self.entries[0].rules.level}s"

    @property
    def cases(self) -> Predictions:
        return next(entry.predictions for entry in self.entries if entry.predictions)

    @property
    def marks(self) -> list[str]:
        """One entry that knows the patients lends them to the others."""
        marks = {mark for entry in self.entries for mark in entry.marks}
        if any(PATIENTS_UNKNOWN not in entry.marks for entry in self.scored):
            marks.discard(PATIENTS_UNKNOWN)
        return sorted(marks)

    @property
    def label(self) -> str:
        return f"{self.site}, trained on {self.trained_on}" if self.trained_on else self.site

    @property
    def site(self) -> str:
        remarks = ", ".join(filter(None, [*self.marks, self.qualifier]))
        return f"{self.dataset} ({remarks})" if remarks else self.dataset

    @property
    def title(self) -> str:
        budgets = dict.fromkeys(entry.budget for entry in self.entries if entry.budget != UNKNOWN)
        if not budgets:
            return self.label
        label = replace(self, qualifier=self.qualifier.removeprefix(self.protocol)).label
        return f"{label}: protocol {self.protocol}, budget {' and '.join(budgets)}"

    @cached_property
    def ranked(self) -> list[BoardEntry]:
        return sorted(self.scored, key=lambda entry: -np.nan_to_num(entry.auroc.value))

    @cached_property
    def comparisons(self) -> dict[Pair, Comparison]:
        """Every pair, the lower AUROC first.

        The best row is picked from the results, so correcting for its pairs alone would find
        too many differences.
        """
        return {
            (worse, better): scoring.compare(worse.score, better.score)
            for better, worse in combinations(self.ranked, 2)
        }

    def findings(self, test: Callable[[Comparison], Significance]) -> dict[Pair, AdjustedTest]:
        return adjust({pair: test(comparison) for pair, comparison in self.comparisons.items()})

    @cached_property
    def tests(self) -> dict[tuple[str, str], dict[Pair, AdjustedTest]]:
        """Each test and the metric that it is about."""
        tests = {
            ("bootstrap", metric): self.findings(partial(Comparison.bootstrap, metric=metric))
            for metric in self.scored[0].score.metrics
            if metric not in POOLED
        }
        tests["delong", "auroc"] = self.findings(lambda pair: pair.delong)
        tests["mcnemar", "accuracy"] = self.findings(lambda pair: pair.mcnemar)
        if any(entry.fold_count > 1 for entry in self.scored):
            tests["paired_t", "auroc"] = self.findings(lambda pair: pair.over_folds("auroc"))
        return tests

    def test(self, one: BoardEntry, other: BoardEntry) -> AdjustedTest:
        tests = self.tests["bootstrap", "auroc"]
        return tests.get((one, other)) or tests[other, one]

    def difference(self, one: BoardEntry, other: BoardEntry) -> Estimate:
        """One's AUROC less the other's."""
        if (one, other) in self.comparisons:
            return self.comparisons[one, other].differences["auroc"]
        return -self.comparisons[other, one].differences["auroc"]

    @cached_property
    def contributions(self) -> dict[Pair, tuple[Comparison, AdjustedTest]]:
        """Each row minus its control. These pairs were declared beforehand, so they are a family.

        Where several rows share a recipe's name, nothing says which belong together.
        """
        named = defaultdict(list)
        for entry in self.ranked:
            named[entry.recipe, entry.budget].append(entry)
        pairs = {
            (entry, controls[0]): scoring.compare(entry.score, controls[0].score)
            for entry in self.ranked
            if entry.control and len(named[entry.recipe, entry.budget]) == 1
            if len(controls := named[entry.control, entry.budget]) == 1
        }
        tests = adjust({pair: one.bootstrap("auroc") for pair, one in pairs.items()})
        return {pair: (pairs[pair], tests[pair]) for pair in pairs}

    @cached_property
    def drops(self) -> dict[BoardEntry, Estimate]:
        """Internal AUROC less external AUROC."""
        pairs = self.internal.items()
        return {e: unpaired_difference(own.score, e.score, "auroc") for e, own in pairs}

    @property
    def data_version(self) -> str:
        return next(filter(None, (entry.data_version for entry in self.entries)), "")

    @property
    def against_best(self) -> list[Pair]:
        return [(entry, self.ranked[0]) for entry in self.ranked[1:]]

    @cached_property
    def cochran(self) -> Significance:
        return scoring.compare_all([entry.score for entry in self.scored])


def place(entry: BoardEntry, boards: list[Board]) -> Board:
    """A file from elsewhere names no data set, so it may join any table of its cases."""
    foreign = entry.predictions is not None and not entry.runs
    candidates = [
        board
        for board in boards
        if foreign
        or (
            (board.dataset, board.trained_on) == (entry.dataset, entry.trained_on)
            and entry.protocol in (board.protocol, UNKNOWN)
        )
    ]
    refusal = ""
    for board in candidates:
        cause = mismatch(entry.predictions, board.cases) if entry.predictions else ""
        if not cause and len({entry.data_version, board.data_version} - {""}) > 1:
            cause = "another version of the data, or other options for reading it"
        if not cause:
            return board
        refusal = refusal or f"No paired test against {board.entries[0].name}: {cause}."
    boards.append(
        Board(entry.dataset, entry.protocol, refusal=refusal, trained_on=entry.trained_on)
    )
    return boards[-1]


def arrange(entries: Sequence[BoardEntry]) -> list[Board]:
    boards: list[Board] = []
    for entry in sorted(entries, key=lambda entry: (entry.predictions is None, not entry.runs)):
        place(entry, boards).entries.append(entry)
    for board in boards:
        board.entries.sort(key=entries.index)
    boards.sort(key=lambda board: entries.index(board.entries[0]))

    for board in boards:
        if methods := [entry.predictions for entry in board.entries if entry.predictions]:
            shared = iter(share_patients(methods))
            board.entries = [
                replace(entry, predictions=next(shared)) if entry.predictions else entry
                for entry in board.entries
            ]
    _qualify(boards)
    at_home = {
        (e.dataset, e.recipe, e.key): e for b in boards if not b.trained_on for e in b.scored
    }
    boards = [one for board in boards for one in _with_comparators(board)]
    for board in boards:
        found = {e: at_home.get((e.trained_on, e.recipe, e.key)) for e in board.models}
        board.internal = {e: own for e, own in found.items() if own and not board.is_subset}
    return boards


def _with_comparators(board: Board) -> Iterator[Board]:
    """The board, and another for each comparator that only some of its cases have."""
    yield board
    if not board.scored:
        return
    source, models = board.described, board.scored
    for name in source.cohort.comparators:
        if not (scores := comparator(name, source.folds, source.rules)):
            continue
        shared = ("protocol", "marks", "trained_on", "rules", "data_version")
        taken = any(entry.name == name for entry in models)
        entry = BoardEntry(
            board.dataset,
            f"{name} (comparator)" if taken else name,
            scores,
            is_comparator=True,
            cohort=replace(source.cohort, cases={"id": []}),
            **{setting: getattr(source, setting) for setting in shared},
        )
        has_it = board.cases.cases["id"].isin(scores.cases["id"])
        if has_it.all():
            board.entries.append(entry)
            continue
        subsets = [replace(e, predictions=e.score.predictions.subset(has_it)) for e in models]
        dataset = f"{board.dataset}, {board.unit} with {name}"
        yield replace(board, dataset=dataset, entries=[*subsets, entry], is_subset=True)


def _qualify(boards: Sequence[Board]) -> None:
    for board in boards:
        same = [b for b in boards if (b.dataset, b.trained_on) == (board.dataset, board.trained_on)]
        twins = [other for other in same if other.protocol == board.protocol]
        if (
            len(twins) > 1
            and board.data_version
            and len({b.data_version for b in twins}) == len(twins)
        ):
            board.qualifier = f"version {board.data_version[:8]}"
        elif len(twins) > 1:
            board.qualifier = f"test set {same.index(board) + 1}"
        elif len(same) > 1:
            board.qualifier = board.protocol
