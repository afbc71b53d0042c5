import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit

from benchmark.scoring import compare, compare_all, curves, holm, score, significance
from datamodules.utils.errors import InputError
from tests.benchmark.scoring.cases import clustered, predictions

ORACLES = Path(__file__).parents[4] / "shared" / "oracles"


def oracle(name):
    if not (ORACLES / name).is_file():
        pytest.skip(f"the reference data {name} is not here")
    return (
        json.loads((ORACLES / name).read_bytes())
        if ".json" in name
        else pd.read_csv(ORACLES / name)
    )


def answering(right):
    """A model that gets these cases right."""
    return score(predictions(np.ones(len(right), int), np.where(right, 1, -1)))


def test_delong_is_procs():
    table, expected = oracle("aSAH.csv"), oracle("expected.json")["delong"]
    labels = (table["outcome"] == "Poor").to_numpy(int)
    markers = {name: score(predictions(labels, table[name])) for name in expected["var"]}
    for name, auroc in expected["auc"].items():
        assert markers[name].metrics["auroc"].value == pytest.approx(auroc, abs=1e-12)
    for name, variance in expected["var"].items():
        found = np.square(markers[name].influences).sum()
        assert found == pytest.approx(variance, abs=1e-12)
    for first, second, z, p in expected["paired"]:
        test = compare(markers[first], markers[second]).delong
        assert (test.statistic, test.p, test.note) == pytest.approx((z, p, ""), abs=1e-10)


def test_decision_curves_are_those_of_dcurves():
    table, expected = oracle("dcurves_df_binary.csv"), oracle("dcurves_r_famhistory.csv")
    models = {"famhistory": logit(table["famhistory"].to_numpy(float)), "all": np.full(750, np.inf)}
    for name, logits in models.items():
        curve = expected[(expected["variable"] == name) & (expected["threshold"] > 0)]
        found = curves.net_benefit(table["cancer"].to_numpy(int), logits, curve["threshold"].values)
        assert len(found) == 99
        assert found == pytest.approx(curve["net_benefit"].values, abs=1e-10)


def test_delong_on_a_worked_case():
    # The placements differ by (1/3, 0, 0) in each class: a difference of 1/9, of variance 2/81.
    labels = [1, 1, 1, 0, 0, 0]
    first, second = (score(predictions(labels, [x, 5, 6, 3, 1, 0])) for x in (4, 2))
    assert compare(first, second).delong.statistic == pytest.approx(0.5**0.5)


def test_mcnemar_is_exact():
    cells = [101, 121, 59, 33]
    first, second = (answering(np.repeat(right, cells)) for right in ([1, 1, 0, 0], [1, 0, 1, 0]))
    assert compare(first, second).mcnemar.p == pytest.approx(4.43444926375551e-06)


def test_cochrans_q():
    wrong = [range(16), [*range(6), 20, 21], [0, 1, 2, 6, 20, 21, 98, 99]]
    q = compare_all([answering(~np.isin(np.arange(100), cases)) for cases in wrong])
    assert (q.statistic, q.p, q.df) == pytest.approx((7.529, 0.023, 2), abs=5e-4)
    rows = ["1011", "0111", "1110", "0100", "0100", "1010", "0100", "1111", "0100"]
    q = significance.cochran_q(np.array([list(row) for row in rows]).T == "1")
    assert (q.statistic, q.df) == pytest.approx((4.2, 3))


def test_holm():
    assert holm([0.01, 0.03, 0.04, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.4768, 0.3483, 0.051]) == pytest.approx([0.6965, 0.6965, 0.153], abs=2e-4)
    assert holm([0.6, np.nan, 0.7]) == pytest.approx([1, np.nan, 1], nan_ok=True)


def test_tests_over_clustered_folds_say_what_they_assume():
    rng = np.random.default_rng(0)
    labels, logits, patients = clustered(rng)
    first, second = (
        score(predictions(labels, scores, patients, fold=patients % 5))
        for scores in (logits, logits + rng.normal(size=len(labels)))
    )
    paired = compare(first, second)
    test, expected = paired.over_folds("f1"), stats.ttest_rel(first.folds["f1"], second.folds["f1"])
    assert (test.statistic, test.p, test.df) == pytest.approx((*expected, 4))
    for result in (test, paired.delong, paired.mcnemar, compare_all([first, second])):
        assert "independent" in result.note
    other_folds = score(predictions(labels, logits, patients, fold=patients // 30))
    assert np.isnan(compare(first, other_folds).over_folds("f1").p)


def test_the_bootstrap_test_agrees_with_delong_on_independent_cases():
    rng = np.random.default_rng(1)
    labels = rng.integers(2, size=400)
    paired = compare(
        *(score(predictions(labels, k * labels + rng.normal(size=400))) for k in (2, 1))
    )
    assert paired.bootstrap("auroc").statistic == pytest.approx(paired.delong.statistic, rel=0.04)


def test_a_model_never_differs_from_itself_even_without_its_patients():
    labels, logits, patients = clustered(np.random.default_rng(2), patients=30)
    known, unknown = (score(predictions(labels, logits, groups)) for groups in (patients, None))
    paired = compare(unknown, known)
    assert all(d.value == d.low == d.high == 0 for d in paired.differences.values())
    assert paired.first.metrics == known.metrics
    assert paired.bootstrap("auroc").p == paired.delong.p == paired.mcnemar.p == 1
    assert compare_all([known, unknown]).p == 1


@pytest.mark.parametrize(
    ("labels", "cause"), [([0, 1, 0], "different cases"), ([0, 1, 1, 1], "different labels for 1")]
)
def test_pairing_is_refused_over_other_cases_or_labels(labels, cause):
    first = score(predictions([0, 1, 0, 1], [0, 1, 2, 3]))
    second = score(predictions(labels, np.arange(len(labels))))
    with pytest.raises(InputError, match=cause):
        compare(first, second)
    with pytest.raises(InputError, match=cause):
        compare_all([first, second])
