"""Statistics of order that the audit, the controls and the scorer share."""

from typing import Any

import numpy as np

THIRDS = np.array(["low", "medium", "high"])


def share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of `others` below each score, ties counting half. For positives against
    negatives, its mean is the AUROC."""
    ordered = np.sort(others)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return ranks / (2 * len(others))


def thirds(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Low, medium or high for each value, cut at the tertiles of `reference`."""
    return THIRDS[np.searchsorted(np.quantile(reference, [1 / 3, 2 / 3]), values)]


def squared_distances(rows: Any, others: Any) -> Any:
    """Between all pairs of rows, of two arrays or two tensors."""
    return ((rows * rows).sum(1)[:, None] + (others * others).sum(1) - 2 * rows @ others.T).clip(0)


def neighbour_margin(to_negative: Any, to_positive: Any) -> Any:
    """From -1, on a negative neighbour, to 1, on a positive one. Takes squared distances."""
    negative, positive = to_negative**0.5, to_positive**0.5
    return (negative - positive) / (negative + positive).clip(1e-9)
