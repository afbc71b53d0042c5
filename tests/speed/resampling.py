"""5,000 resamples of patients for all twelve metrics, beside a loop over scikit-learn."""

import numpy as np

from benchmark.scoring import intervals, score
from tests.benchmark.scoring.cases import predictions
from tests.benchmark.scoring.test_metrics import by_sklearn
from tests.speed.timing import Result, seconds

# The size of BT-LL's LIDC cohort.
CASES, POSITIVES, PATIENTS = 1073, 292, 581
LOOPED = 200


def measure(folder):
    rng = np.random.default_rng(0)
    patients = np.r_[np.arange(PATIENTS), rng.integers(PATIENTS, size=CASES - PATIENTS)]
    labels = (rng.permutation(CASES) < POSITIVES).astype(int)
    logits = 2 * labels - 1 + rng.normal(size=CASES)
    cases = predictions(labels, logits, patients)
    cases_of = [np.flatnonzero(patients == patient) for patient in range(PATIENTS)]

    def loop():
        for drawn in rng.integers(PATIENTS, size=(LOOPED, PATIENTS)):
            chosen = np.concatenate([cases_of[patient] for patient in drawn])
            by_sklearn(labels[chosen], logits[chosen])

    intervals.draw.cache_clear()
    return [
        Result(
            f"{intervals.RESAMPLES:,} patient resamples of all metrics, {CASES:,} cases",
            seconds(lambda: score(cases)),
            seconds(loop) * intervals.RESAMPLES / LOOPED,
            f"a scikit-learn loop (extrapolated from {LOOPED})",
            reach=25,
        )
    ]
