"""From saved predictions to metrics, intervals and paired tests. Nothing here imports torch.

    predictions = read_row(row, threshold=0.5)     # a store.Row's folds and seeds
    result = score(predictions)
    result.metrics["auroc"]                        # an Estimate: .value, .low, .high
    result.confusion                               # {"tp": ..., "fn": ..., "fp": ..., "tn": ...}
    per_fold(predictions)                          # a DataFrame of folds by metrics
    score(read_row(row, 0.5, part="train"))        # another part
    score(predictions.subset(predictions.cases["subgroup:Scanner"] == "A"))
    small_lesions(predictions)                     # the positives under 70 px, or None

    paired = compare(result, other)                # InputError unless cases and labels are equal
    paired.differences["auroc"]                    # an Estimate, from the same resamples
    paired.delong, paired.mcnemar                  # each a Significance: .statistic, .p, .df, .note
    paired.over_folds("accuracy")                  # the paired t-test
    compare_all([result, other, third])            # Cochran's Q
    holm([0.01, 0.04])

METRICS maps each metric's name to its title. A LUNA16 row that scored every candidate also has
`cpm`, and `froc_0.125` to `froc_8`. What is undefined is NaN. With several seeds a metric
is the mean over seeds, whose spread (`result.seed_sd`) enters its interval and its tests.
"""

from benchmark.scoring.comparison import Comparison, compare, compare_all
from benchmark.scoring.intervals import Estimate
from benchmark.scoring.metrics import METRICS
from benchmark.scoring.predictions import Predictions
from benchmark.scoring.runs import read_row
from benchmark.scoring.scores import Score, per_fold, score
from benchmark.scoring.significance import Significance, holm
from benchmark.scoring.subgroups import small_lesions, subgroups

__all__ = [
    "METRICS",
    "Comparison",
    "Estimate",
    "Predictions",
    "Score",
    "Significance",
    "compare",
    "compare_all",
    "holm",
    "per_fold",
    "read_row",
    "score",
    "small_lesions",
    "subgroups",
]
