"""Scores as log-odds."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

# In log-odds per standard deviation of the scores.
LEAST_SLOPE = 0.1


def logistic_line(values: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of a logistic regression on one variable, whatever its unit."""
    spread = float(values.std()) or 1.0
    line = LogisticRegression().fit(values[:, None] / spread, labels)
    return line.coef_.item() / spread, line.intercept_.item()


def platt(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Platt's scaling. A few held-out cases may flatten the scores, and never reverse them."""
    least = LEAST_SLOPE / (float(scores.std()) or 1.0)
    slope, intercept = logistic_line(scores, labels)
    if slope >= least:
        return slope, intercept
    return least, float(logit(labels.mean()) - least * scores.mean())
