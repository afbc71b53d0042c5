"""One job: fit a recipe's steps and its last phase, and leave a run folder."""

import ctypes
import platform
from contextlib import nullcontext
from pathlib import Path

import torch
from filelock import FileLock

from benchmark.sweep import keys, needs, store
from benchmark.training.outputs import write_config, write_run
from benchmark.training.parser import RecipeCLI
from datamodules.splits import assign
from models.epochs import fit_resumably
from models.steps import Steps

UNFINISHED = "unfinished.ckpt"
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def check(cli: RecipeCLI) -> None:
    """Everything that bad input can break, without training."""
    cli.datamodule.setup()
    needs.require(cli.recipe, cli.datamodule.manifest)
    cli.model.check(cli.datamodule)


def fit(cli: RecipeCLI, out: Path, folder: Path | None) -> None:
    data, leader = cli.datamodule, cli.trainer.is_global_zero
    if folder is None:
        split = keys.split_key(data.manifest, assign(data.manifest, data.split))
        folder = keys.run_folder(out, cli.recipe, data.manifest, split)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock") if leader else nullcontext():
        if store.is_complete(folder):
            print(f"This run is complete already: {folder}")
            return
        if leader:
            _announce(cli, folder)
            write_config(cli, folder)
        write_run(cli, train(cli, folder / UNFINISHED), folder)
        (folder / UNFINISHED).unlink(missing_ok=True)
    if leader:
        print(f"The run is in {folder}")


def _announce(cli: RecipeCLI, folder: Path) -> None:
    data = cli.datamodule
    name = data.manifest.name + data.manifest.caveats
    print(
        f"Fitting {cli.recipe['recipe']} on {name}: {len(data.parts.train)} "
        f"training images at {data.view.size} px, {cli.trainer.precision}, into {folder}",
        flush=True,
    )


def fit_steps(cli: RecipeCLI) -> Steps:
    _keep_freed_memory()
    if cli.trainer.strategy.root_device.type == "cuda":
        torch.set_num_threads(1)  # idle threads spin, on cores that loaders and other jobs need
    cli.model.seed = seed = cli.recipe["seed_everything"]
    source = keys.model_source_key(cli.recipe)
    steps = Steps(cli.datamodule, seed, source, cli.step_trainer_settings())
    steps.run(cli.model.fit_steps)
    return steps


def train(cli: RecipeCLI, unfinished: Path) -> Steps:
    steps = fit_steps(cli)
    if epochs := cli.model.epochs(cli.datamodule.budget):
        fit_resumably(cli.trainer, cli.model, cli.datamodule, epochs, unfinished)
    return steps


def _keep_freed_memory() -> None:
    """glibc would hand every large tensor back to the kernel, and fault it in again each step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
