from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from datamodules.utils.errors import InputError
from models.cdlr import agreement, clinical, fitting, selection
from models.cdlr.selection import Screening
from models.cdlr.svm import Svm
from tests.fakes.pictures import lesion

LABELS = np.arange(80) % 2
PATIENTS = np.arange(80)


def noise(columns, rows=80):
    return np.random.default_rng(0).standard_normal((rows, columns))


def test_icc_matches_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    features = np.stack([ratings, 1e-9 * np.array(ratings) + 5, np.ones((6, 4))], axis=2)
    assert agreement.icc(features) == pytest.approx([0.2897638] * 2 + [np.nan], nan_ok=True)


def test_a_perturbed_mask_differs_about_as_much_as_a_reader():
    mask = lesion(0, label=1)[1]
    moved = agreement.perturb(mask)
    assert 0.8 < 2 * (mask & moved).sum() / (mask.sum() + moved.sum()) < 0.97
    np.testing.assert_array_equal(moved, agreement.perturb(mask))


def test_each_stage_drops_its_own_kind_of_feature():
    features = noise(6) + np.outer(LABELS, [2, 2, 0, 0, 2, 0])
    features[:, 3] = 3 - features[:, 1] + 0.2 * features[:, 3]
    features[:, 5] = 7
    features[0, 4] = np.nan
    icc = np.array([0.7, 0.8, 0.9, 0.9, 0.9, np.nan])
    folds = selection.inner_folds(LABELS, PATIENTS, 5, 0)
    fitted = selection.selection(icc, Screening(), folds).fit(features, LABELS)
    assert list(selection.passed(fitted).values()) == [4, 3, 2, 2]
    assert fitted.get_feature_names_out(np.arange(6)).tolist() in ([1, 4], [3, 4])


def test_skewed_features_get_mann_whitney_and_normal_ones_a_t_test():
    normal = stats.norm.ppf(np.linspace(0.01, 0.99, 80)) + LABELS / 2
    features = np.c_[normal, np.exp(3 * normal)]
    benign, malignant = features[LABELS == 0], features[LABELS == 1]
    assert selection.Different(0.05).fit(features, LABELS).pvalues_ == pytest.approx(
        [
            stats.ttest_ind(benign, malignant, equal_var=False).pvalue[0],
            stats.mannwhitneyu(benign, malignant).pvalue[1],
        ]
    )


def test_inner_folds_keep_patients_together():
    patients = np.arange(80) // 4
    for inside, held_out in selection.inner_folds(patients % 2, patients, 5, 0):
        assert not set(patients[inside]) & set(patients[held_out])
        assert set(patients[held_out] % 2) == {0, 1}


def test_the_stored_svm_scores_as_scikit_learns_does():
    features = 100 * (noise(3) + LABELS[:, None])
    theirs = SVC(C=10, class_weight="balanced").fit(scale(features), LABELS)
    ours = Svm.fit(features, LABELS, cost=10)
    assert ours(features) == pytest.approx(theirs.decision_function(scale(features)))


def test_features_selected_from_noise_give_no_confidence():
    features = noise(600, rows=160)
    training = fitting.Training(features[:80], LABELS, PATIENTS, np.ones(600), 0, [])
    result = fitting.fit(training, None, Screening(), [1.0], seed=0)
    logits = result.svm(features[:, result.selected.columns])
    assert abs(roc_auc_score(LABELS, logits[:80]) - 0.5) > 0.45  # it has memorised them
    assert result.held_out_auroc < 0.65
    assert np.abs(logits[80:]).mean() < 0.5


@pytest.mark.parametrize(("fused", "kept"), [("joint", {2}), ("separate", {0, 2})])
def test_deep_features_that_memorised_the_labels_add_no_confidence(fused, kept):
    features, labels = noise(4, rows=240), np.arange(240) % 2
    features[:, 0] += 1.5 * labels
    features[:80, 2] = LABELS + features[:80, 2] / 100
    training = fitting.Training(features[:80], LABELS, PATIENTS, np.ones(2), 2, [])
    validation = fitting.Validation(features[80:160], LABELS)
    result = fitting.fit(training, validation, Screening(fused=fused), [10, 0.1, 1], seed=0)
    assert {0, 2} & set(result.selected.columns) == kept
    unseen = features[160:, result.selected.columns]
    # Jointly, nothing that generalises is left: the scores must then stay near chance's 0.69.
    assert log_loss(LABELS, expit(result.svm(unseen))) < (np.log(2) if 0 in kept else 0.75)


def patients(**columns):
    rows = zip(*columns.values(), strict=True)
    return [
        SimpleNamespace(mention="row 2", covariates=dict(zip(columns, row, strict=True)))
        for row in rows
    ]


def screened_rows(labels, **columns):
    samples = patients(**columns)
    terms = clinical.code(samples, list(columns))
    screened = clinical.screen(clinical.design(samples, terms), terms, labels, 0.05)
    return {row["variable"]: row for row in clinical.odds_ratios(terms, screened)}, screened


def test_an_odds_ratio_and_its_interval_match_the_two_by_two_table():
    counts = [20, 10, 15, 45]
    rows, screened = screened_rows(
        np.repeat([1, 0, 1, 0], counts), Smoker=np.repeat(["yes", "yes", "no", "no"], counts)
    )
    row = rows["Smoker: yes (against no)"]
    error = np.sqrt(sum(1 / count for count in counts))
    expected = [6, 6 / np.exp(1.959964 * error), 6 * np.exp(1.959964 * error)]
    found = [row[f"univariable_{name}"] for name in ("odds_ratio", "ci_low", "ci_high")]
    assert found == pytest.approx(expected, rel=1e-4)
    assert row["univariable_p"] == pytest.approx(2 * stats.norm.sf(np.log(6) / error), rel=1e-3)
    assert not screened.univariable[0].separated


def test_the_multivariable_model_drops_a_proxy_and_a_copy():
    labels, random = np.arange(300) % 2, noise(3, rows=150).repeat(2, axis=0)  # alike by class
    age = 50 + 10 * (random[:, 0] + labels)
    rows, _ = screened_rows(
        labels, Age=age, Months=12 * age, Proxy=age + 10 * random[:, 1], Noise=random[:, 2]
    )
    assert [row["kept"] for row in rows.values()].count("yes") == 1
    assert rows["Age"]["univariable_odds_ratio"] == pytest.approx(np.exp(0.1), abs=0.03)
    assert rows["Proxy"]["univariable_p"] < 0.05 < rows["Proxy"]["multivariable_p"]
    assert rows["Noise"]["multivariable_p"] is None


@pytest.mark.parametrize(
    "column",
    [
        np.where(LABELS, "yes", "no"),
        np.where(LABELS & (PATIENTS < 40), "yes", "no"),
        LABELS + PATIENTS / 81,
    ],
)
def test_perfect_separation_gives_a_finite_significant_ratio(column):
    rows, screened = screened_rows(LABELS, Sign=column)
    (row,) = rows.values()
    assert 1 < row["multivariable_ci_low"] < row["multivariable_ci_high"] < np.inf
    assert screened.significant
    assert screened.multivariable[0].separated


def test_gaps_and_rare_or_new_categories_are_coded_from_training_values():
    site = ["left"] * 6 + ["right"] * 5 + ["both", "hilum", None]
    training = patients(Age=[*range(13), None], Site=site, Same=["x"] * 14, Empty=[None] * 14)
    terms = clinical.code(training, ["Age", "Site", "Same", "Empty"])
    new = patients(Age=[None, 99.0, 1.0, 2.0], Site=["right", "hilum", "unseen", None])
    assert clinical.design(new, terms).tolist() == [[6, 1, 0], [99, 0, 1], [1, 0, 0], [2, 0, 0]]
    with pytest.raises(InputError, match="needs the column 'Site'"):
        clinical.design(patients(Age=[1.0]), terms)
    with pytest.raises(InputError, match="row 2: Age is 'old'"):
        clinical.design(patients(Age=["old"], Site=["left"]), terms)


@pytest.mark.parametrize("counts", [[20, 10, 15, 45], [45, 15, 10, 20]])
def test_the_odds_ratio_of_men_is_against_women_whichever_are_commoner(counts):
    samples = patients(Sex=np.repeat(["Male", "Male", "Female", "Female"], counts))
    terms, labels = clinical.code(samples, ["Sex"]), np.repeat([1, 0, 1, 0], counts)
    screened = clinical.screen(clinical.design(samples, terms), terms, labels, 0.05)
    assert clinical.odds_ratio_male(terms, screened) == pytest.approx(6, rel=1e-4)
