"""LUNA16's FROC and CPM, by the challenge's rules (Setio et al. 2017)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmark.scoring.curves import operating_points
from benchmark.scoring.metrics import Ranking

PLACE = ["coordX", "coordY", "coordZ"]
FINDING = ["seriesuid", *PLACE, "diameter_mm"]
MAX_MARKS = 100
UNMEASURED_DIAMETER = 10
RATES = (0.125, 0.25, 0.5, 1, 2, 4, 8)
FROC_METRICS = {"cpm": "CPM"} | {f"froc_{rate}": f"At {rate}" for rate in RATES}


def inside(points: np.ndarray, findings: np.ndarray) -> np.ndarray:
    """Which points (rows) lie strictly within which findings (columns: x, y, z, diameter)."""
    diameters = np.where(findings[:, 3] < 0, UNMEASURED_DIAMETER, findings[:, 3])
    return ((points[:, None] - findings[:, :3]) ** 2).sum(axis=2) < (diameters / 2) ** 2


def judge(
    marks: np.ndarray, nodules: np.ndarray, excluded: np.ndarray
) -> Iterator[tuple[int, float]]:
    """One scan's nodules, each with its best mark's logit, and then its false positives."""
    if len(marks) > MAX_MARKS:
        # Marks that tie across the limit all go, as in the challenge's script: order never counts.
        marks = marks[marks[:, 3] > np.sort(marks[:, 3])[-MAX_MARKS - 1]]
    points, logits = marks[:, :3], marks[:, 3]
    hits = inside(points, nodules)
    for hit in hits.T:
        yield 1, logits[hit].max(initial=-np.inf)
    for logit in logits[~hits.any(axis=1) & ~inside(points, excluded).any(axis=1)]:
        yield 0, logit


def detections(marks: pd.DataFrame, nodules: pd.DataFrame, excluded: pd.DataFrame) -> pd.DataFrame:
    """A row for each nodule (label 1; a missed one has logit -inf) and each false positive."""
    references = [
        {scan: rows[FINDING[1:]].to_numpy(float) for scan, rows in findings.groupby("seriesuid")}
        for findings in (nodules, excluded)
    ]
    none = np.empty((0, 4))
    rows = [
        (scan, *verdict)
        for scan, own in marks.groupby("patient")
        for verdict in judge(
            own[[*PLACE, "logit"]].to_numpy(float), *(found.get(scan, none) for found in references)
        )
    ]
    columns = {"patient": str, "label": int, "logit": float}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def curve(found: pd.DataFrame, scans: int) -> tuple[np.ndarray, np.ndarray]:
    """False positives per scan, and sensitivity."""
    levels, tp, fp = operating_points(found["label"].to_numpy(), found["logit"].to_numpy())
    marked = np.isfinite(levels)
    return np.r_[0, fp[marked]] / scans, np.r_[0, tp[marked]] / found["label"].sum()


class Froc:
    """Sensitivity at each rate of false positives, for any number of resamples of scans."""

    def __init__(self, found: pd.DataFrame, unit_of_scan: pd.Series) -> None:
        units = unit_of_scan.loc[found["patient"]].to_numpy()
        labels, logits = found["label"].to_numpy(), found["logit"].to_numpy()
        self.scans = np.bincount(unit_of_scan)
        self.nodules = np.bincount(units, labels, len(self.scans))
        marked = np.isfinite(logits)
        self.ranking = Ranking(labels[marked], logits[marked], units[marked], len(self.scans))

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, counts: np.ndarray) -> dict[str, np.ndarray]:
        nodules, ties = self.ranking.positives @ counts, self.ranking.ties @ counts
        false_positives = (self.ranking.negatives @ counts).cumsum(axis=0)
        sensitivities = []
        for rate in RATES:
            excess = false_positives - rate * (self.scans @ counts)
            # Where nodules tie with false positives, the curve climbs in a straight line.
            reached = np.where(excess <= 0, 1, (1 - excess / ties).clip(min=0))
            sensitivities.append((nodules * reached).sum(axis=0) / (self.nodules @ counts))
        return dict(
            zip(FROC_METRICS, [np.mean(sensitivities, axis=0), *sensitivities], strict=True)
        )
