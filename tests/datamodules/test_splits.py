"""Protocols, on manifests made without any files."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datamodules.manifest import Facts, Manifest, Sample
from datamodules.manifest.duplicates import find_groups
from datamodules.splits import PARTS, PROTOCOLS, Split, assign, describe, fold_count, protocol_name
from datamodules.utils.errors import InputError


def manifest_of(patients, labels, pictures=None, parts=None, source="table"):
    facts = [Facts(str(picture), str(picture)) for picture in pictures or range(len(labels))]
    patients = list(map(str, patients))
    groups = find_groups(patients, facts, patients_unknown=False)
    samples = tuple(
        Sample(
            id=f"s{n}",
            patient=patients[n],
            label=label,
            origin=None,
            part=parts and parts[n],
            facts=facts[n],
            group=groups[n],
        )
        for n, label in enumerate(labels)
    )
    return Manifest(name="made", source=source, samples=samples)


def parts_by_id(manifest, split):
    table = describe(manifest, assign(manifest, split))
    return dict(zip(table["id"], table["part"], strict=True))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    seed=st.integers(0, 10**6),
    size=st.integers(6, 150),
    copies=st.integers(0, 8),
    folds=st.sampled_from([None, 2, 5]),
)
def test_every_split_is_sound_or_refused(seed, size, copies, folds):
    random = np.random.default_rng(seed)
    patients = random.integers(0, size, size)
    labels = (random.random(size) < 0.4).astype(int)
    pictures = np.arange(size)
    pictures[random.integers(0, size, copies)] = random.integers(0, size, copies)
    manifest = manifest_of(patients, labels.tolist(), pictures.tolist())
    splits = [Split(folds=folds, fold=fold, seed=seed) for fold in range(folds or 1)]
    try:
        assigned = [assign(manifest, split) for split in splits]
    except InputError:
        assert size < 40
        return
    for parts in assigned:
        assert parts.used.tolist() == list(range(size))
        for values in (patients, pictures):
            assert sum(len(set(values[getattr(parts, name)])) for name in PARTS) == len(set(values))
        assert all(set(labels[getattr(parts, name)]) == {0, 1} for name in PARTS)
    if folds:
        assert sorted(np.concatenate([parts.test for parts in assigned])) == list(range(size))
    backwards = replace(manifest, samples=manifest.samples[::-1])
    assert parts_by_id(backwards, splits[0]) == parts_by_id(manifest, splits[0])


@pytest.mark.parametrize(
    ("split", "name", "sizes"),
    [
        (Split(), "holdout", [700, 150, 150]),
        (Split(val=0.1, test=0.2), "holdout 70/10/20", [700, 100, 200]),
        (Split(folds=5, fold=4), "cv5", [640, 160, 200]),
        (Split(folds=10, group="image"), "cv10 by image", [720, 180, 100]),
    ],
)
def test_shares_and_strata(split, name, sizes):
    labels = np.repeat([1, 0], [200, 800])
    parts = assign(manifest_of(np.arange(1000) // 2, labels.tolist()), split)
    assert split.name == name
    assert [len(getattr(parts, part)) for part in PARTS] == sizes
    assert [labels[getattr(parts, part)].sum() for part in PARTS] == [size / 5 for size in sizes]


def test_the_seed_moves_patients_and_only_image_splits_divide_them():
    manifest = manifest_of(np.arange(80) // 4, [n // 4 % 2 for n in range(80)])
    assert parts_by_id(manifest, Split(seed=1)) != parts_by_id(manifest, Split())
    table = describe(manifest, assign(manifest, Split(group="image")))
    assert table.groupby("patient")["part"].nunique().max() > 1
    assert table["group"].tolist() == table["patient"].tolist()


def test_patient_ids_that_differ_in_case_alone_stay_together():
    assert [s.group for s in manifest_of(["p1", "P1", "p01"], [0, 0, 1]).samples] == [
        "P1",
        "P1",
        "p01",
    ]


def test_few_patients_are_enough_or_clearly_too_few():
    manifest = manifest_of(range(6), [0, 1] * 3)
    assert [len(part) for part in vars(assign(manifest, Split())).values()] == [2, 2, 2]
    with pytest.raises(InputError, match=r"test part of cv5 would have no negative case\. Only 3"):
        assign(manifest, Split(folds=5, fold=4))
    with pytest.raises(InputError, match="fold is 5"):
        assign(manifest, Split(folds=5, fold=5))


GIVEN = ["train"] * 12 + ["val"] * 2 + ["test"] * 6


def test_a_users_parts_are_the_default_and_a_publishers_are_official():
    own = manifest_of(range(20), [0, 1] * 10, parts=GIVEN)
    assert list(parts_by_id(own, Split()).values()) == GIVEN
    assert protocol_name(own, Split()) == "given parts"
    assert fold_count(own, PROTOCOLS["cv5"]) == 5
    published = replace(own, source="tn5000")
    assert parts_by_id(published, Split()) == parts_by_id(own, Split(official=False))
    assert list(parts_by_id(published, PROTOCOLS["official"]).values()) == GIVEN
    with pytest.raises(InputError, match="no official split"):
        assign(manifest_of(range(20), [0, 1] * 10), PROTOCOLS["official"])


def test_validation_comes_out_of_a_given_training_part():
    manifest = manifest_of(range(20), [0, 1] * 10, parts=["train"] * 14 + ["test"] * 6)
    parts = assign(manifest, Split())
    assert (len(parts.val), parts.test.tolist()) == (2, list(range(14, 20)))


def test_given_parts_never_leak():
    copied = manifest_of(range(20), [0, 1] * 10, [18, *range(1, 20)], GIVEN)
    assert list(parts_by_id(copied, Split()).values()) == ["unused", *GIVEN[1:]]
    with pytest.raises(InputError, match=r"in two of the given parts \(18\)"):
        assign(manifest_of([18, *range(1, 20)], [0, 1] * 10, parts=GIVEN), Split())
