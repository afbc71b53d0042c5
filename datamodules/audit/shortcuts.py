"""How well the label follows from things that say little or nothing about a lesion."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from datamodules.audit.padding import paddings
from datamodules.manifest import Manifest, Sample
from datamodules.manifest.duplicates import BLOCK, thumbnails
from datamodules.readers.values import NUMBER, is_missing
from datamodules.utils.ranks import neighbour_margin, share_below, squared_distances

# A finding needs this AUROC, and to lie this many standard errors above chance.
NOTABLE_AUROC, STANDARD_ERRORS = 0.7, 3
# Or a kind of image that has one label only, against these odds.
CHANCE = 0.001
FOLDS = 10
# Thumbnails of at most this many images are looked up, each among all the others.
QUERIES = 2000
# The squared distance between opposite unit vectors.
FARTHEST = 4


@dataclass(frozen=True)
class Shortcut:
    name: str
    auroc: float
    finding: str  # empty unless it is notable


def find_shortcuts(manifest: Manifest, samples: Sequence[Sample]) -> list[Shortcut]:
    samples = [sample for sample in samples if sample.label is not None]
    if len({sample.label for sample in samples}) < 2:
        return []
    probe = _Probe(samples)
    facts = [sample.facts for sample in samples]
    sizes = [f"{one.columns}x{one.rows}" for one in facts]
    pixels = [one.rows * one.columns for one in facts]
    found = [probe.category("image size", sizes, pixels, quotable=True)]
    has_one_unit = len({one.units for one in facts}) == 1
    if not has_one_unit:
        found.append(probe.category("having a pixel spacing", [one.units for one in facts]))
    if all(one.lesion_area for one in facts):
        areas = [one.lesion_area if has_one_unit else one.lesion_pixels for one in facts]
        name = "lesion size" if has_one_unit else "lesion size in pixels"
        found.append(probe.judge(name, probe.ranking(areas)))
    elif any(one.lesion_area for one in facts):
        marked = [str(bool(one.lesion_area)) for one in facts]
        auroc = probe.category("", marked).auroc
        # No finding: regions that only some cases have are never shown to a model.
        found.append(Shortcut("having a mask or box", auroc, ""))
    for name, shares in paddings(manifest, samples).items():
        found.append(probe.judge(name, probe.ranking(shares)))
    found += [probe.column(name, cells) for name, cells in _columns(samples)]
    return found + probe.neighbours(thumbnails([one.thumbnail for one in facts]))


def _columns(samples: Sequence[Sample]) -> Iterator[tuple[str, list[str]]]:
    values = [{**sample.metadata, **sample.covariates} for sample in samples]
    for name in values[0]:
        yield name, ["" if row[name] is None else str(row[name]) for row in values]


def _auroc(labels: np.ndarray, scores: np.ndarray) -> float:
    return float(share_below(scores[labels == 1], scores[labels == 0]).mean())


class _Probe:
    """Scores predictors on one set of samples. No group ever helps to predict itself."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.labels = np.array([sample.label for sample in samples])
        self.patients = np.unique([sample.patient for sample in samples], return_inverse=True)[1]
        self.groups = np.unique([sample.group for sample in samples], return_inverse=True)[1]
        self.folds = np.array([zlib.crc32(sample.group.encode()) % FOLDS for sample in samples])
        negative, positive = (len(set(self.groups[self.labels == label])) for label in (0, 1))
        error = np.sqrt((negative + positive + 1) / (12 * negative * positive))
        self.notable = max(NOTABLE_AUROC, min(0.5 + STANDARD_ERRORS * error, 0.99))

    def judge(self, name: str, auroc: float, otherwise: str = "") -> Shortcut:
        finding = f"{name[:1].upper()}{name[1:]} alone predicts the label with AUROC {auroc:.2f}."
        return Shortcut(name, auroc, finding if auroc >= self.notable else otherwise)

    def ranking(self, values: Sequence[float | None]) -> float:
        """The AUROC of a number as it stands, in whichever direction works."""
        scores = np.array(values, float)
        auroc = _auroc(self.labels, np.nan_to_num(scores, nan=np.nanmedian(scores)))
        return max(auroc, 1 - auroc)

    def column(self, name: str, cells: Sequence[str]) -> Shortcut:
        numbers = [float(c.replace(",", ".")) if NUMBER.fullmatch(c) else None for c in cells]
        numeric = sum(number is not None for number in numbers)
        is_numeric = 2 * numeric > sum(not is_missing(cell) for cell in cells)
        return self.category(f"the column {name!r}", cells, numbers if is_numeric else ())

    def category(
        self,
        name: str,
        kinds: Sequence[str],
        numbers: Sequence[float | None] = (),
        quotable: bool = False,
    ) -> Shortcut:
        """Predict each fold from how often each kind is positive in the other folds."""
        names, codes = np.unique(np.array(kinds, object), return_inverse=True)
        scores = np.zeros(len(codes))
        for fold in np.unique(self.folds):
            known = self.folds != fold
            if known.any():
                surplus = self.labels[known] - self.labels[known].mean()
                total = np.bincount(codes[known], surplus, len(names))
                rates = total / (np.bincount(codes[known], minlength=len(names)) + 2)
                scores[~known] = rates[codes[~known]].round(9)
        auroc = max(_auroc(self.labels, scores), self.ranking(numbers) if numbers else 0)
        return self.judge(name, auroc, self._one_sided(name, names if quotable else None, codes))

    def _one_sided(self, name: str, names: np.ndarray | None, codes: np.ndarray) -> str:
        """A kind too rare to move an AUROC can still give its own cases away."""
        common = [code for code, _ in Counter(codes.tolist()).most_common(20)]
        sets = [("is not", common[0], codes != common[0]), *(("is", c, codes == c) for c in common)]
        for verb, code, members in sets:
            if len(seen := set(self.labels[members].tolist())) != 1:
                continue
            label = seen.pop()
            odds = np.mean(self.labels == label) ** len(set(self.patients[members]))
            if odds * len(sets) < CHANCE:
                # A column's values may identify people.
                value = names[code] if names is not None else "one particular value"
                return (
                    f"All {members.sum():,} cases where {name} {verb} {value} are "
                    f"{('negative', 'positive')[label]}."
                )
        return ""

    def neighbours(self, rows: np.ndarray) -> list[Shortcut]:
        """Compare each thumbnail's distance to its nearest positive and nearest negative."""
        classes = [np.flatnonzero(self.labels == label) for label in (0, 1)]
        random = np.random.default_rng(0)
        asked = np.concatenate([random.permutation(members)[: QUERIES // 2] for members in classes])
        margins: tuple[list[np.ndarray], ...] = ([], [])
        for queries in np.array_split(asked, 1 + len(asked) * len(rows) // BLOCK):
            distances = squared_distances(rows[queries], rows)
            for margin, units in zip(margins, (np.arange(len(rows)), self.groups), strict=True):
                distances[units[queries, None] == units] = FARTHEST
                margin.append(neighbour_margin(*(distances[:, c].min(axis=1) for c in classes)))
        anywhere, apart = (_auroc(self.labels[asked], np.concatenate(m)) for m in margins)
        inflated = (
            f"A 16x16 thumbnail gives AUROC {anywhere:.2f} if images are split singly, and "
            f"{apart:.2f} if their groups are kept together."
        )
        is_inflated = anywhere >= self.notable and anywhere - apart > 0.05
        return [
            self.judge("a 16x16 thumbnail", apart),
            Shortcut(
                "a 16x16 thumbnail, ignoring groups", anywhere, inflated if is_inflated else ""
            ),
        ]
