"""One job: fit a recipe's stages and its last phase, and leave a run folder."""

from contextlib import nullcontext
from pathlib import Path

import torch
from filelock import FileLock
from pytorch_lightning import Callback, Trainer

from benchmark.config import needs
from benchmark.config.effects import training_overrides
from benchmark.runs import keys, store
from benchmark.training.parser import RecipeCLI
from benchmark.training.restore import load_weights, shared_cases, warn
from benchmark.training.writer import log_stored_curves, write_config, write_run
from datamodules.utils.stale import record_use
from models.classifier import Classifier
from models.training import checkpoints
from models.training.callbacks import SaveProgress
from models.training.cpu_tuning import keep_freed_memory


def check(cli: RecipeCLI) -> None:
    """Everything that bad input can break, without training."""
    cli.datamodule.setup()
    needs.require(cli.recipe, cli.datamodule.manifest)
    cli.model.check(cli.datamodule)
    cli.build_trainer()


def fit(cli: RecipeCLI, folder: Path, made_of: keys.Ingredients) -> None:
    """`made_of` is from before the training, during which a file may be edited."""
    trainer = build_trainer(cli, folder, SaveProgress(folder / store.UNFINISHED))
    if cli.recipe["trainer"]["fast_dev_run"]:
        train(cli, trainer)
        print("The fast_dev_run passed. It saves no run.")
        return
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / store.LOCK) if trainer.is_global_zero else nullcontext():
        if store.is_complete(folder):
            _serve_observers(cli, folder)
            return
        if trainer.is_global_zero:
            (folder / store.RECORD).unlink(missing_ok=True)  # of a damaged run, which is redone
            _announce(cli, trainer, folder)
            write_config(cli, folder)
            record_use(folder)
        notes = train(cli, trainer, folder / store.UNFINISHED)
        if trainer.is_global_zero:
            write_run(cli, folder, notes, made_of)
            record_use(folder)
            (folder / store.UNFINISHED).unlink(missing_ok=True)
            print(f"The run is in {folder}")


def build_trainer(cli: RecipeCLI, folder: Path, *callbacks: Callback) -> Trainer:
    """Also readies the model and this process for training."""
    epochs = max(cli.model.epochs, cli.recipe["trainer"]["min_epochs"] or 0)
    trainer = cli.build_trainer(*callbacks, max_epochs=epochs, default_root_dir=folder)
    cli.model.run_config, cli.model.prints_epochs = cli.recipe, True
    keep_freed_memory()
    if trainer.strategy.root_device.type == "cuda":
        torch.set_num_threads(1)  # idle threads spin, on cores that loaders and other jobs need
    return trainer


def train(cli: RecipeCLI, trainer: Trainer, unfinished: Path | None = None) -> list[str]:
    """Returns what a reader of the results must be told about this training."""
    model, data = cli.model, cli.datamodule
    resumed, notes = _start(cli)
    changed = training_overrides(cli.recipe)
    if changed and not model.uses_gradients:
        warn(
            [
                f"{cli.recipe['recipe']} is fitted without gradients, so it has no use for "
                f"{', '.join(changed)}."
            ]
        )
    is_usual = not (changed or cli.recipe["ckpt_path"] or _is_watched(cli) or trainer.loggers)
    model.stops_when_perfect = is_usual
    if isinstance(model, Classifier) and model.shared_network and is_usual:
        model.fit_as_stage(trainer, data)
    else:
        resumed = (unfinished and checkpoints.resume_point(unfinished)) or resumed
        trainer.fit(model, datamodule=data, ckpt_path=resumed, weights_only=True)
    return notes


def _start(cli: RecipeCLI) -> tuple[Path | None, list[str]]:
    """Load `ckpt_path`'s weights. Returns it if training resumes there, and notes about it."""
    if not cli.recipe["ckpt_path"]:
        return None, []
    path = Path(cli.recipe["ckpt_path"])
    checkpoint = load_weights(cli.model, path)
    is_same_data = checkpoint["config"]["data"]["source"] == cli.datamodule.source
    leaks = shared_cases(cli.datamodule, checkpoint["saw"])
    leaks = [f"Leak from the starting weights: {leak}" for leak in leaks]
    warn(leaks)
    if "optimizer_states" in checkpoint and is_same_data:
        return path, leaks
    return None, ["Started from the weights of an earlier run.", *leaks]


def _is_watched(cli: RecipeCLI) -> bool:
    """Whether the user asked for something that needs the training to happen before its eyes."""
    trainer = cli.recipe["trainer"]
    return any(trainer[name] for name in ("callbacks", "enable_checkpointing", "profiler"))


def _serve_observers(cli: RecipeCLI, folder: Path) -> None:
    """A complete run stays as it is, but loggers and callbacks still get what they were set for."""
    print(f"This run is complete already: {folder}")
    trainer = build_trainer(cli, folder)
    if _is_watched(cli):
        print("Training it again for the callbacks and the profiler.", flush=True)
        train(cli, trainer)
    elif trainer.loggers:
        log_stored_curves(cli, trainer, folder)
        print("Its curves were sent to the loggers.")


def _announce(cli: RecipeCLI, trainer: Trainer, folder: Path) -> None:
    data = cli.datamodule
    name = data.manifest.name + data.manifest.caveats
    print(
        f"Fitting {cli.recipe['recipe']} on {name}: {len(data.parts.train)} "
        f"training images at {data.view.size} px, {trainer.precision}, into {folder}",
        flush=True,
    )
