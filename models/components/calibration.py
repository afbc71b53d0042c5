"""Scores as log-odds."""

import numpy as np
from sklearn.linear_model import LogisticRegression


def platt(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of Platt's scaling, whatever the scores' unit."""
    spread = float(scores.std()) or 1.0
    line = LogisticRegression().fit(scores[:, None] / spread, labels)
    return line.coef_.item() / spread, line.intercept_.item()
