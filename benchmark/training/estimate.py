"""What a job will cost, from a few timed steps of its networks.

A model that fits more than its last phase says so in its package's cost.py, as `further_work`.
"""

from dataclasses import replace
from importlib import import_module

from benchmark.runs import keys
from benchmark.training.parser import RecipeCLI
from datamodules.utils import hardware
from datamodules.utils.keys import content_key, module_file
from models.base import Model
from models.classifier import Classifier
from models.components.stopwatch import Stopwatch
from models.training.cpu_tuning import keep_freed_memory
from models.workload import PartSizes, Work

# Starting a job, and writing its run folder.
JOB = Work(seconds=1.5, mebibytes=500, kind="overhead")
# Building a network, loading it, compiling its kernels and measuring it, in forward passes.
IMAGES_TO_START = 200


def estimate(cli: RecipeCLI, sizes: PartSizes, is_rough: bool) -> tuple[Work, ...]:
    keep_freed_memory()
    model, data = cli.model, cli.datamodule
    precisions = keys.precision(cli.recipe), hardware.best_precision("cpu")
    in_bf16 = all("16" in precision for precision in precisions)
    watch = Stopwatch(data, sizes, Model.example_inputs(model)[0][:1], in_bf16, is_rough)
    work = [JOB]
    if isinstance(model, Classifier) and model.uses_gradients:
        epochs = cli.recipe["trainer"]["max_epochs"] or model.epochs
        phase = replace(model.phase, epochs=epochs) if epochs > 0 else model.phase
        last = watch.shared_phase(model.network, phase, model.shared_network)
        work.append(replace(last, key=last.key if model.shared_network else "", kind="last phase"))
        per_image = watch.step(model.network, data.batch_size).forward
        starting = IMAGES_TO_START * per_image * min(1, (96 / data.view.size) ** 2)
        work.append(Work(starting + (sizes.val + sizes.test) * per_image, kind="overhead"))
    package = type(model).__module__.rpartition(".")[0]
    if package.startswith("models.") and module_file(f"{package}.cost"):
        work += import_module(f"{package}.cost").further_work(model, watch)
    seen = repr(data.view), data.max_train_samples, precisions[0]
    return tuple(
        replace(one, key=content_key(one.key, seen)) if one.key and one.is_per_split else one
        for one in work
    )
