"""How many threads a job computes with on a CPU.

Sums are rounded differently under another number of threads. So the number follows from the job's
own settings and the machine, never from what else is running, and a sweep's job and the same
`lightning fit` give the same predictions.
"""

import math
import os

from benchmark.config import recipes
from benchmark.config.budget import image_side
from benchmark.config.recipes import Config
from datamodules.utils import hardware

VARIABLE = "OMP_NUM_THREADS"
# Steps on images up to this side are too short to keep many threads busy.
SMALL_SIDE = 128
MAX_THREADS_SMALL, MAX_THREADS = 4, 16


def process_count(config: Config) -> int:
    """DDP runs one process per device."""
    devices = recipes.get(config, "trainer.devices", 1)
    if isinstance(devices, list):
        return len(devices) or 1
    return max(1, int(devices)) if str(devices).isdecimal() else 1


def thread_count(config: Config) -> int:
    """For each of the job's processes."""
    if (chosen := os.environ.get(VARIABLE, "")).isdecimal() and int(chosen):
        return int(chosen)
    cores = max(1, hardware.cores() // process_count(config))
    if image_side(config) <= SMALL_SIDE:
        return min(math.isqrt(cores), MAX_THREADS_SMALL)
    return cores // math.ceil(cores / MAX_THREADS)
