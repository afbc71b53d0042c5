"""Building each row's model before any job starts: to refuse bad input, and to learn its cost."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmark.config import recipes
from benchmark.config.budget import effective
from benchmark.config.compose import split_of
from benchmark.config.recipes import Config
from benchmark.sweep import worker
from benchmark.sweep.server import Server
from benchmark.sweep.worker import Checked
from datamodules.manifest import Manifest
from datamodules.splits import VALIDATION_SHARE, assign
from datamodules.utils import hardware
from datamodules.utils.errors import InputError
from models.workload import PartSizes

MEBIBYTES_PER_CHECKER = 2_500
# Where a data set is not at hand to count them.
ASSUMED_SCARCE_SHARE = 0.3


def check(
    configs: Sequence[tuple[Config, PartSizes | None]],
    server: Server,
    is_dry_run: bool,
    on_cluster: bool,
) -> list[Checked]:
    """`worker.check`, in children, so that this process stays free of torch."""
    here = {"trainer.accelerator": "cpu"} if on_cluster else {}  # the cards are on other machines
    calls = [(recipes.override(config, here), is_dry_run, sizes) for config, sizes in configs]
    return in_children(worker.check, calls, server)


def in_children(
    function: Callable[..., Checked], calls: Sequence[tuple], server: Server
) -> list[Checked]:
    """Raises the first refusal."""
    distinct = {repr(call): call for call in calls}
    at_once = min(hardware.cores(), max(1, hardware.free_mebibytes() // MEBIBYTES_PER_CHECKER))
    names, results = list(distinct), {}
    for position, result in server.map(function, list(distinct.values()), at_once):
        # A crash is no verdict on the input: the job that causes it will fail alone.
        results[names[position]] = checked = result or Checked()
        if checked.refusal:
            raise InputError(checked.refusal)
    return [results[repr(call)] for call in calls]


def part_sizes(config: Config, manifest: Manifest) -> PartSizes:
    parts = assign(manifest, split_of(config))
    positive = np.mean([manifest.samples[position].label == 1 for position in parts.train])
    scarce_share = float(min(positive, 1 - positive))
    return _capped(config, len(parts.train), scarce_share, len(parts.val), len(parts.test))


def assumed_part_sizes(config: Config, cases: int) -> PartSizes:
    split = split_of(config)
    test = 1 / split.folds if split.folds else split.test
    val = (1 - test) * VALIDATION_SHARE if split.folds else split.val
    train = round(cases * (1 - val - test))
    return _capped(config, train, ASSUMED_SCARCE_SHARE, round(cases * val), round(cases * test))


def _capped(config: Config, train: int, scarce_share: float, val: int, test: int) -> PartSizes:
    cap = effective(config)["data"]["max_train_samples"]
    train = min(train, cap) if isinstance(cap, int) else train
    return PartSizes(train, max(1, round(scarce_share * train)), val, test)
