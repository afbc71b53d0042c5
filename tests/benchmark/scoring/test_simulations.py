"""What intervals, tests and verdicts promise, counted in seeded simulations."""

import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmark.scoring import compare, curves, intervals, score
from benchmark.tables import tolerance
from benchmark.tables.measures import Column
from benchmark.tables.schema import TableRow
from benchmark.tables.schema import Tested as PapersTestSet
from tests.benchmark.scoring.cases import clustered, predictions


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 400)


def test_a_constant_added_to_one_folds_logits_changes_no_auroc_test_or_curve():
    rng = np.random.default_rng(0)
    labels, logits, patients = clustered(rng)
    folds = patients % 5
    other = score(predictions(labels, logits + rng.normal(size=len(labels)), patients, fold=folds))
    plain, shifted = (
        score(predictions(labels, logits + offset * (folds == 2), patients, fold=folds))
        for offset in (0, 7)
    )

    def outcome(result):
        pair, cases = compare(result, other), result.predictions
        tests = pair.bootstrap("auroc"), pair.delong, pair.over_folds("auroc")
        lines = (curves.roc_within, curves.precision_recall_within)
        return (
            [result.metrics[name] for name in ("auroc", "average_precision")],
            [pair.differences["auroc"], *(test.p for test in tests)],
            [draw(labels, cases.logits[0], cases.strata)[1].tolist() for draw in lines],
        )

    assert outcome(shifted) == outcome(plain)
    assert compare(plain, shifted).bootstrap("auroc").p == 1
    assert shifted.metrics["auroc_pooled"].value < plain.metrics["auroc_pooled"].value - 0.05
    assert plain.metrics["auroc_pooled"].value == pytest.approx(roc_auc_score(labels, logits))

    each = [(labels[folds == fold], logits[folds == fold]) for fold in range(5)]
    auroc = np.average(
        [roc_auc_score(*x) for x in each], weights=[np.bincount(x[0]).prod() for x in each]
    )
    precision = np.average(
        [average_precision_score(*x) for x in each], weights=[x[0].sum() for x in each]
    )
    assert plain.metrics["auroc"].value == pytest.approx(auroc)
    assert plain.metrics["average_precision"].value == pytest.approx(precision)
    assert np.trapezoid(*curves.roc_within(labels, logits, folds)[::-1]) == pytest.approx(
        auroc, abs=1e-3
    )


def test_leaving_one_case_out_pools_since_no_fold_has_a_pair():
    result = score(predictions([0, 1, 0, 1], [0, 3, 2, 1], fold=range(4)))
    assert result.metrics["auroc"].value == 0.75


def within_fold_coverage(studies, size=150):
    rng, truth, hits = np.random.default_rng(0), ndtr(1.2 / 2**0.5), []
    for _ in range(studies):
        labels, logits, patients = clustered(rng, size, images=2)
        offsets = rng.normal(0, 2, 5)[patients % 5]
        auroc = score(predictions(labels, logits + offsets, patients, fold=patients % 5)).metrics[
            "auroc"
        ]
        hits.append(auroc.low <= truth <= auroc.high)
    return np.mean(hits)


def test_within_fold_intervals_cover_the_truth():
    assert 0.93 <= within_fold_coverage(1000) <= 0.97


def seeded_trials(trials, seed_sd=0.25):
    """Two sweeps of one recipe, whose skill depends on the seed: the rates of false alarms."""
    rng, alarms = np.random.default_rng(0), []
    truth = ndtr(1.5 / np.sqrt(2 + seed_sd**2))
    for _ in range(trials):
        labels, shared = np.arange(200) % 2, 0.8 * rng.normal(size=200)
        first, second = (
            score(
                predictions(
                    labels,
                    rng.normal(1.5, seed_sd, (5, 1)) * (labels - 0.5)
                    + shared
                    + 0.6 * rng.normal(size=(5, 200)),
                )
            )
            for _ in range(2)
        )
        pair, auroc = compare(first, second), first.metrics["auroc"]
        gap, tests = pair.differences["auroc"], [pair.bootstrap("auroc"), pair.delong, pair.mcnemar]
        misses = [not gap.low <= 0 <= gap.high, not auroc.low <= truth <= auroc.high]
        alarms.append([*(test.p < 0.05 for test in tests), *misses])
    return np.mean(alarms, axis=0)


def test_with_five_seeds_a_recipe_seldom_differs_from_itself():
    assert seeded_trials(200).max() <= 0.08


def share_that_differs(trials, ours, papers, separation):
    """One model on two test sets, each of (negatives, positives)."""
    rng, misses = np.random.default_rng(0), []
    tested = PapersTestSet(negatives=papers[0], positives=papers[1])
    row = TableRow("model", "", {}, {}, "", "all", is_control=False)
    names = ["auroc", "accuracy", "sensitivity", "specificity", "f1", "mcc", "tp", "fp"]

    def result(counts):
        labels = np.repeat([0, 1], counts)
        return score(
            predictions(labels, separation * (labels - 0.5) + rng.normal(size=len(labels)))
        )

    for _ in range(trials):
        rerun, paper = result(ours), result(papers)
        printed = paper.confusion | {name: one.value for name, one in paper.metrics.items()}
        ranges = {name: tolerance.of_score(Column(name), rerun, row, tested) for name in names}
        misses += [not one.low <= printed[name] <= one.high for name, one in ranges.items()]
    return np.mean(misses)


@pytest.mark.parametrize(("ours", "separation"), [((124, 40), 2.5), ((620, 200), 2)])
def test_one_model_on_two_test_sets_seldom_differs(ours, separation):
    assert 0.02 < share_that_differs(150, ours, (124, 40), separation) <= 0.07
