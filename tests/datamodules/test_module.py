"""What the loaders really hand out."""

from itertools import combinations

import numpy as np
import pytest
import torch

from datamodules.dataset import LoaderOptions
from datamodules.module import NoduleData
from datamodules.splits import Split

NOISE = [{"transform": "GaussNoise", "p": 1.0}]


def module(cases, options=None, **settings):
    return NoduleData(str(cases), image_size=24, **settings).derive(loader_options=options)


def column(loader, name):
    return torch.cat([getattr(batch, name) for batch in loader])


@pytest.mark.parametrize(
    "split", [Split(), *(Split(folds=n, fold=fold) for n in (5, 10) for fold in range(n))]
)
def test_no_patient_is_in_two_loaders(cases, split):
    data = module(cases, LoaderOptions(sampling="oversample"), split=split)
    loaders = data.train_dataloader(), data.val_dataloader(), data.test_dataloader()
    patients = [{data.manifest.samples[i].patient for i in column(x, "position")} for x in loaders]
    assert all(not one & other for one, other in combinations(patients, 2))
    assert len(set.union(*patients)) == 32


@pytest.mark.parametrize(
    ("sampling", "counts"),
    [
        ("none", (24, 12)),
        ("oversample", (24, 24)),
        (1.0, (12, 12)),
        (3.0, (24, 8)),
        ("none", (24, 24)),
    ],
)
def test_sampling_gives_the_class_counts_that_it_names(cases, sampling, counts):
    extra = np.zeros((12 if (sampling, counts) == ("none", (24, 24)) else 0, 24, 24), np.uint8)
    data = module(cases, LoaderOptions(sampling=sampling, extra_images=extra), batch_size=64)
    assert tuple(column(data.train_dataloader(), "label").bincount()) == counts
    assert column(data.val_dataloader(), "position").tolist() == data.parts.val.tolist()


def test_augmentation_differs_by_sample_and_epoch_and_repeats_with_any_workers(cases):
    def epochs(workers):
        loader = module(cases, augment=NOISE, workers=workers, batch_size=4).train_dataloader()
        for _ in range(2):  # a plain loop, which sets no epoch
            batches = list(loader)
            yield column(batches, "image")[column(batches, "position").argsort()]

    first, second = epochs(0)
    assert all(torch.equal(a, b) for a, b in zip((first, second), epochs(2), strict=True))
    assert not any(torch.equal(a, b) for a, b in zip(first, second, strict=True))
    seeds = [seed for _, seed in module(cases).train_dataloader().sampler]
    assert len(set(seeds)) == 36


def test_evaluation_is_unaugmented_and_only_training_drops_a_last_batch_of_one(cases):
    data = module(cases, augment=NOISE, batch_size=35)
    assert [len(batch.label) for batch in data.train_dataloader()] == [35]
    images = column(data.evaluation_loader(data.parts.train), "image")[:, 0]
    assert np.array_equal(images, data.prepared.images[data.parts.train])


def test_the_budget_keeps_one_stratified_subset_and_all_held_out_cases(cases):
    whole = module(cases)
    one, other = (module(cases, max_train_samples=17, batch_size=n) for n in (4, 8))
    assert np.array_equal(one.parts.train, other.parts.train)
    assert tuple(np.bincount(one.labels[one.parts.train])) == (11, 6)
    assert np.array_equal(one.parts.test, whole.parts.test)
