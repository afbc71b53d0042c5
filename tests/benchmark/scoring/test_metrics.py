import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from benchmark.scoring import METRICS, compare, curves, intervals, per_fold, score
from benchmark.scoring.metrics import Tallies
from tests.benchmark.scoring.cases import clustered, predictions

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@st.composite
def tied_cases(draw):
    """Few distinct scores, so that ties within and between the classes are common."""
    case = st.tuples(st.integers(0, 1), st.integers(-4, 4), st.integers(0, 5))
    labels, logits, patients = np.array(draw(st.lists(case, min_size=2, max_size=30))).T
    labels[:2] = 0, 1
    return labels, logits * 0.7, np.unique(patients, return_inverse=True)[1]


def by_sklearn(labels, logits):
    called, probabilities = (logits >= 0).astype(int), expit(logits)
    observed, predicted = calibration_curve(labels, probabilities, n_bins=10)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], probabilities))
    return {
        "auroc": sk.roc_auc_score(labels, logits),
        "accuracy": sk.accuracy_score(labels, called),
        "sensitivity": sk.recall_score(labels, called),
        "specificity": sk.recall_score(labels, called, pos_label=0),
        "f1": sk.f1_score(labels, called),
        "balanced_accuracy": sk.balanced_accuracy_score(labels, called),
        "precision": sk.precision_score(labels, called, zero_division=np.nan),
        "npv": sk.precision_score(labels, called, pos_label=0, zero_division=np.nan),
        "mcc": sk.matthews_corrcoef(labels, called) if len(set(called)) == 2 else np.nan,
        "average_precision": sk.average_precision_score(labels, logits),
        "brier": sk.brier_score_loss(labels, probabilities),
        "ece": np.average(abs(observed - predicted), weights=sizes[sizes > 0]),
    }


def observed(labels, logits, patients):
    count = patients.max() + 1
    values = intervals.observe(
        Tallies(labels, logits, logits >= 0, patients, 0 * labels, count), count
    )
    return {name: values[name] for name in METRICS}


@seeded
@given(tied_cases())
def test_every_metric_is_scikit_learns(cases):
    assert observed(*cases) == pytest.approx(by_sklearn(*cases[:2]), nan_ok=True)


@seeded
@given(tied_cases())
def test_swapping_the_classes_swaps_the_metrics(cases):
    labels, logits, patients = cases
    plain, swapped = (
        observed(labels, logits + 0.1, patients),
        observed(1 - labels, -logits - 0.1, patients),
    )
    same = ["auroc", "accuracy", "mcc", "brier", "balanced_accuracy"]
    assert [plain[name] for name in [*same, "sensitivity", "precision"]] == pytest.approx(
        [swapped[name] for name in [*same, "specificity", "npv"]], nan_ok=True
    )


@seeded
@given(tied_cases())
def test_youdens_threshold_is_as_good_as_any(cases):
    labels, logits, _ = cases
    cut = curves.youden(labels, logits)
    if len(set(logits)) == 1:
        assert cut is None
        return
    fpr, tpr, _ = sk.roc_curve(labels, logits, drop_intermediate=False)
    called = logits >= cut
    assert cut not in logits
    assert called[labels == 1].mean() - called[labels == 0].mean() == pytest.approx(
        max((tpr - fpr)[1:-1])
    )
    assert np.allclose(curves.roc(labels, logits), [fpr, tpr])


def test_a_resample_is_the_drawn_patients_cases_repeated():
    labels, logits, patients = clustered(np.random.default_rng(0), patients=40)
    result = score(predictions(labels, logits.round(1), patients))
    counts = intervals.draw(40, 0, intervals.RESAMPLES)
    assert (counts.sum(axis=0) == 40).all()
    for resample in (0, 1, 4999):
        drawn = np.repeat(np.arange(len(labels)), counts[patients, resample].astype(int))
        assert {name: result.resampled[name][resample] for name in METRICS} == pytest.approx(
            by_sklearn(labels[drawn], logits.round(1)[drawn])
        )


def test_precision_recall_and_calibration_curves_are_scikit_learns():
    labels, logits, _ = clustered(np.random.default_rng(1))
    precision, recall, _ = sk.precision_recall_curve(labels, logits)
    drawn = np.array(curves.precision_recall(labels, logits))
    assert np.allclose(drawn[:, 1:], [recall[-2::-1], precision[-2::-1]])
    expected = calibration_curve(labels, expit(logits), n_bins=5, strategy="quantile")
    assert np.allclose(curves.calibration(labels, logits), expected[::-1])


def test_large_logits_are_not_tied_by_the_sigmoid():
    assert score(predictions([0, 1, 0, 1], [50, 60, 55, 900])).metrics["auroc"].value == 1


def test_what_is_undefined_is_nan_and_never_zero():
    silent = score(predictions([0, 1, 0, 1], [-1, -2, -3, -1])).metrics
    assert np.isnan([silent["precision"].value, silent["precision"].low, silent["mcc"].value]).all()
    assert silent["f1"].value == 0
    healthy = score(predictions([0, 0, 0], [-1, 2, -3])).metrics
    assert np.isnan([healthy[n].value for n in ("auroc", "sensitivity", "average_precision")]).all()
    assert healthy["specificity"].value == pytest.approx(2 / 3)


def test_a_perfect_share_gets_the_exact_limit_of_its_patients():
    labels = np.repeat([1, 0], [20, 40])
    perfect = score(predictions(labels, labels - 0.5, np.arange(60) // 2)).metrics
    # Clopper and Pearson's lower limits for 10 of 10 and 20 of 20.
    assert perfect["sensitivity"].low == pytest.approx(0.6915, abs=1e-4)
    assert perfect["specificity"].low == pytest.approx(0.8316, abs=1e-4)
    assert perfect["auroc"] == perfect["sensitivity"]
    blind = score(predictions(labels, -np.ones(60), np.arange(60) // 2)).metrics
    assert blind["sensitivity"].high == pytest.approx(1 - 0.6915, abs=1e-4)


def test_one_patient_gives_no_interval():
    auroc = score(predictions([0, 1, 0, 1], [0, 1, 2, 3], [7] * 4)).metrics["auroc"]
    assert auroc.value == 0.75
    assert np.isnan(auroc.low)


def test_seeds_are_averaged_and_their_spread_kept_apart():
    labels, logits, patients = clustered(np.random.default_rng(2), patients=40)
    seeds = [logits, logits + np.random.default_rng(3).normal(size=len(labels))]
    both = score(predictions(labels, seeds, patients))
    aurocs = [sk.roc_auc_score(labels, seed) for seed in seeds]
    assert both.metrics["auroc"].value == pytest.approx(np.mean(aurocs))
    assert both.seed_sd["auroc"] == pytest.approx(np.std(aurocs, ddof=1))
    repeated = score(predictions(labels, [logits, logits], patients))
    assert repeated.metrics == score(predictions(labels, logits, patients)).metrics


def test_each_fold_is_scored_on_its_own_cases():
    folds = per_fold(predictions([0, 1, 0, 1, 1, 1], [0, 1, 3, 2, 1, 1], fold=[0, 0, 1, 1, 2, 2]))
    assert folds["auroc"].tolist() == pytest.approx([1, 0, np.nan], nan_ok=True)


def coverage(studies, patients, by_patient=True):
    """How often intervals hold the true value, where classes are unit normals 1.2 apart."""
    rng = np.random.default_rng(0)
    right = ndtr(0.6)
    truth = {"auroc": ndtr(1.2 / 2**0.5), "f1": 0.8 * right / (0.8 * right + 1 - right)}
    truth |= dict.fromkeys(["accuracy", "sensitivity", "specificity"], right)
    truth["difference"] = truth["auroc"] - ndtr(1.2 / 2)
    hits = []
    for _ in range(studies):
        labels, logits, patient = clustered(rng, patients)
        noisier = logits + rng.normal(size=patients)[patient]
        first, second = (
            score(predictions(labels, scores, patient if by_patient else None))
            for scores in (logits, noisier)
        )
        found = first.metrics | {"difference": compare(first, second).differences["auroc"]}
        hits.append([found[name].low <= value <= found[name].high for name, value in truth.items()])
    return dict(zip(truth, np.mean(hits, axis=0), strict=True))


def test_intervals_cover_the_truth_when_patients_have_several_images(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 600)
    # 200 studies measure a coverage of 95% to within 3 points, at two standard errors.
    covered = coverage(200, patients=100)
    assert min(covered.values()) > 0.9
    assert 0.92 < np.mean(list(covered.values())) < 0.97
    assert coverage(40, patients=100, by_patient=False)["auroc"] < 0.85
