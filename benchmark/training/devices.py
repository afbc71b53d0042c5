"""The device, the threads and the cluster environment that a job trains with."""

import os
import re

import cv2
import torch
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from threadpoolctl import threadpool_limits

from benchmark.config import threads
from datamodules.utils import hardware
from datamodules.utils.errors import InputError

USE_THE_CPU = "or set trainer.accelerator to cpu."


def accelerator_for(wanted: object) -> str:
    """Lightning's own `auto` would also pick devices that the run's record knows nothing of."""
    if wanted not in ("auto", "cpu", "cuda", "gpu"):
        raise InputError(
            f"trainer.accelerator is {wanted}. Use auto, cpu or cuda: other devices, such as "
            "Apple's MPS, lack operations that the networks need."
        )
    if wanted == "cpu" or (wanted == "auto" and not hardware.gpus()):
        return "cpu"
    for gpu in hardware.gpus():
        if not torch.cuda.is_available():
            raise InputError(
                f"This build of torch cannot use the {gpu.name}. Install one that suits its "
                f"driver, {USE_THE_CPU}"
            )
        if not has_kernels(gpu.capability, built_for := torch.cuda.get_arch_list()):
            raise InputError(
                f"This build of torch has no kernels for the {gpu.name} (compute capability "
                f"{gpu.capability}), only for {', '.join(built_for)}. Install a build for another "
                f"CUDA version from pytorch.org, hide the card with CUDA_VISIBLE_DEVICES, "
                f"{USE_THE_CPU}"
            )
    return "cuda"


def has_kernels(capability: float, built_for: list[str]) -> bool:
    """A binary (sm) serves the later cards of its generation, and PTX (compute) all later ones."""
    card = round(10 * capability)
    for kind, number, variant in re.findall(r"(sm|compute)_(\d+)([a-z]?)", " ".join(built_for)):
        is_any_generation = kind == "compute" and not variant
        is_later = card == int(number) if variant == "a" else card >= int(number)
        if is_later and (is_any_generation or card // 10 == int(number) // 10):
            return True
    return not built_for


def cluster_environment(processes: int, nodes: int) -> ClusterEnvironment | None:
    """Inside sbatch or salloc, Lightning would expect srun to have started a process per device.

    That holds only where it did. None leaves the choice to Lightning.
    """
    if nodes > 1 or TorchElasticEnvironment.detect():
        return None
    if processes > 1 and os.environ.get("SLURM_STEP_NUM_TASKS") == str(processes):
        return SLURMEnvironment(auto_requeue=False)
    return LightningEnvironment()


def use_threads(count: int) -> None:
    """In every library that this process has loaded or will load."""
    os.environ[threads.VARIABLE] = str(count)
    threadpool_limits(count)
    torch.set_num_threads(count)
    cv2.setNumThreads(count)
