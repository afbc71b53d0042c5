"""Protocols: which samples train, which choose the model, and which judge it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from datamodules.manifest import Manifest, Sample
from datamodules.splits.stratify import stratified_group_split
from datamodules.utils.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

PARTS = ("train", "val", "test")
UNUSED = "unused"
# Begins the name of each column of split.csv that results are broken down by.
SUBGROUP = "subgroup:"
# Where folds or given parts leave no validation part, it is this share of the training part.
VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    """How a data set is divided. The default is `holdout`.

    Args:
        val: The validation part's share of all samples, without folds.
        test: The test part's share of all samples, without folds.
        folds: Cross-validate over this many folds.
        fold: The fold that is tested, from 0.
        group: `patient` keeps a patient and all copies of an image in one part. `image` does
            neither, as some papers did, and so leaks.
        official: Use the data set's own parts or folds. Unset, holdout uses the `part` column of
            a user's table, and nothing else does.
        seed: The split's own seed, separate from the training seed.
    """

    val: float = 0.15
    test: float = 0.15
    folds: int | None = None
    fold: int = 0
    group: Literal["patient", "image"] = "patient"
    official: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.val, self.test) <= 0 or self.val + self.test >= 1:
            raise InputError("data.split.val and .test must be above 0 and add up to under 1.")
        if self.folds is not None and self.folds < 2:
            raise InputError("data.split.folds must be 2 or more.")
        if self.group not in ("patient", "image"):
            raise InputError(f"data.split.group is {self.group!r}. Use patient or image.")

    @property
    def name(self) -> str:
        if self.official:
            name = "official"
        elif self.folds:
            name = f"cv{self.folds}"
        elif (self.val, self.test) == (Split.val, Split.test):
            name = "holdout"
        else:
            shares = (1 - self.val - self.test, self.val, self.test)
            name = "holdout " + "/".join(f"{100 * share:.3g}" for share in shares)
        return name if self.group == "patient" else f"{name} by image"


PROTOCOLS = {
    "holdout": Split(),
    "cv5": Split(folds=5),
    "cv10": Split(folds=10),
    "official": Split(official=True),
}


@dataclass(frozen=True)
class Parts:
    """Sorted positions in `Manifest.samples`. A sample may be in none: see `assign`."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    @property
    def used(self) -> np.ndarray:
        return np.sort(np.concatenate([self.train, self.val, self.test]))


def protocol_name(manifest: Manifest, split: Split) -> str:
    """`split.name`, unless a table's own `part` column takes its place."""
    return "given parts" if _is_given(manifest, split) and not split.official else split.name


def fold_count(manifest: Manifest, split: Split) -> int:
    count = len(_official_folds(manifest)) if _is_given(manifest, split) else split.folds
    return count or 1


def assign(manifest: Manifest, split: Split) -> Parts:
    """Divide the samples, stratified by label. The order of the rows changes nothing.

    Left out are `test_only` samples outside the test part, and, in given parts, the training
    copies of an image that is also held out.
    """
    count = fold_count(manifest, split)
    if not 0 <= split.fold < count:
        raise InputError(f"data.split.fold is {split.fold}. Use 0 to {count - 1}.")
    samples = manifest.samples
    units = [_unit(manifest, sample, split) for sample in samples]
    if _is_given(manifest, split):
        names = _given_parts(manifest, split, units)
    elif split.folds:
        folds = stratified_group_split(samples, units, [1 / split.folds] * split.folds, split.seed)
        names = ["test" if folds.get(unit) == split.fold else "train" for unit in units]
    else:
        part_of = stratified_group_split(
            samples, units, [1 - split.val - split.test, split.val, split.test], split.seed
        )
        names = [PARTS[part_of.get(unit, 0)] for unit in units]
    if "val" not in names:
        names = _with_validation(samples, units, names, split)
    part = np.array(
        [UNUSED if s.test_only and n != "test" else n for s, n in zip(samples, names, strict=True)]
    )
    parts = Parts(*(np.flatnonzero(part == name) for name in PARTS))
    _require_both_classes(manifest, split, parts, units)
    return parts


def part_names(manifest: Manifest, parts: Parts) -> np.ndarray:
    names = np.full(len(manifest.samples), UNUSED, dtype=object)
    for name in PARTS:
        names[getattr(parts, name)] = name
    return names


def has_own_split(manifest: Manifest) -> bool:
    return all(sample.part or sample.fold is not None for sample in manifest.samples)


def describe(manifest: Manifest, parts: Parts) -> "DataFrame":
    """The rows of split.csv: all that scoring needs to know about each sample."""
    import pandas as pd

    samples = manifest.samples
    table = pd.DataFrame(
        {
            "id": [sample.id for sample in samples],
            "patient": [sample.patient for sample in samples],
            "part": part_names(manifest, parts),
            "label": pd.array([sample.label for sample in samples], dtype="Int64"),
            "group": [sample.group for sample in samples],
        }
    )
    for name in manifest.subgroups:
        table[SUBGROUP + name] = [sample.metadata.get(name, "") for sample in samples]
    table["lesion_side"] = np.array([sample.facts.lesion_side for sample in samples], dtype=float)
    if samples[0].coordinates:
        table[["coordX", "coordY", "coordZ"]] = np.array([s.coordinates for s in samples])
    return table


def _unit(manifest: Manifest, sample: Sample, split: Split) -> str:
    if split.group == "patient":
        return sample.group
    return sample.id if manifest.patients_known else sample.patient


def _official_folds(manifest: Manifest) -> list[int]:
    return sorted({sample.fold for sample in manifest.samples if sample.fold is not None})


def _is_given(manifest: Manifest, split: Split) -> bool:
    given = has_own_split(manifest)
    if split.official and not given:
        raise InputError(
            f"{manifest.name} has no official split. Use --protocol holdout, cv5 or cv10."
        )
    if split.official is None:
        return given and manifest.source in ("table", "folder") and split.name == "holdout"
    return split.official


def _given_parts(manifest: Manifest, split: Split, units: Sequence[str]) -> list[str]:
    samples = manifest.samples
    if folds := _official_folds(manifest):
        names = ["test" if sample.fold == folds[split.fold] else "train" for sample in samples]
    else:
        names = [str(sample.part) for sample in samples]
    if split.group == "patient" and (crossing := patients_across(samples, names)):
        raise InputError(
            f"{manifest.name}: {len(crossing)} of the patients are in two of the given parts "
            f"({', '.join(crossing[:5])}). Move each to one part, or draw new parts with "
            "--protocol cv5 or --set data.split.official=false."
        )
    latest: dict[str, str] = {}
    for unit, name in zip(units, names, strict=True):
        latest[unit] = max(name, latest.get(unit, name), key=PARTS.index)
    return [
        name if name == latest[unit] else UNUSED for unit, name in zip(units, names, strict=True)
    ]


def patients_across(samples: Sequence[Sample], names: Sequence[object]) -> list[str]:
    """The patients whose samples are not all in the same part."""
    seen = defaultdict(list)
    for sample, name in zip(samples, names, strict=True):
        seen[sample.patient.casefold()].append((sample.patient, name))
    return sorted(rows[0][0] for rows in seen.values() if len({name for _, name in rows}) > 1)


def _with_validation(
    samples: Sequence[Sample], units: Sequence[str], names: Sequence[str], split: Split
) -> list[str]:
    pool = [position for position, name in enumerate(names) if name == "train"]
    part_of = stratified_group_split(
        [samples[position] for position in pool],
        [units[position] for position in pool],
        [1 - VALIDATION_SHARE, VALIDATION_SHARE],
        f"{split.seed} validation {split.fold}",
    )
    return [
        "val" if name == "train" and part_of.get(unit) == 1 else name
        for unit, name in zip(units, names, strict=True)
    ]


def _require_both_classes(
    manifest: Manifest, split: Split, parts: Parts, units: Sequence[str]
) -> None:
    labels = np.array([sample.label for sample in manifest.samples])
    for name in PARTS:
        for label, kind in enumerate(("negative", "positive")):
            if label in labels[getattr(parts, name)]:
                continue
            if _is_given(manifest, split):
                remedy = "Add some, or draw new parts with --protocol cv5"
            else:
                count = len(set(np.array(units)[labels == label]))
                remedy = f"Only {count} independent patients have one: add more or use fewer folds"
            raise InputError(
                f"{manifest.name}: the {name} part of {protocol_name(manifest, split)} would have "
                f"no {kind} case. {remedy}."
            )
