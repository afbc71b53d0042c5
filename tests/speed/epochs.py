"""An epoch of each network's last phase, with its validation, at the paper's size."""

import json
import sys
from pathlib import Path
from statistics import median

import pandas as pd

from benchmark.runs import store
from datamodules.utils import hardware
from tests.speed.subset import write_subset
from tests.speed.timing import Result
from tests.speed.turns import take_turns, wait_for_turn

NETWORKS = [
    "bt_ll",
    "clahe_resnet50",
    "clahe_efficientnet_b0",
    "clahe_inception_v3",
    "se_hybrid",
    "resnet50",
    "rnnet_mst",
]
WITHOUT_GAN = ["--model.transfer.sampling=oversample", "--model.phase.sampling=oversample"]


def _in_turns(module_class):
    """Each epoch of a last phase waits for its turn before its clock starts."""
    start = module_class.on_train_epoch_start

    def on_train_epoch_start(self):
        wait_for_turn()
        start(self)

    module_class.on_train_epoch_start = on_train_epoch_start


def fit_product(table, epochs):
    """`lightning fit`, in one process like the baselines, since only epochs are timed."""
    from benchmark.cli import main
    from models.training.callbacks import RecordCurve

    start = RecordCurve.on_train_epoch_start

    def in_turn(callback, trainer, module):
        if module.phase_name != "transfer":
            wait_for_turn()
        start(callback, trainer, module)

    RecordCurve.on_train_epoch_start, RecordCurve.on_train_start = in_turn, lambda *_: None
    seconds = {}
    for name in NETWORKS:
        out = Path(table).parent / name
        options = [f"--data.source={table}", f"--budget.epochs={epochs}", f"--out={out}"]
        options += ["--budget.search_trials=1"] + WITHOUT_GAN * (name == "se_hybrid")
        assert main(["fit", f"--config=recipes/{name}.yaml", *options]) == 0
        (run,) = store.find_runs(out)
        seconds[name] = pd.read_csv(run.folder / store.CURVES).seconds.tolist()[-int(epochs) :]
    print(json.dumps(seconds))


def fit_baseline(table, epochs, *flags):
    from tests.reference import plain

    _in_turns(plain.Student)
    results = plain.main([table, *NETWORKS, f"--epochs={epochs}", *flags])
    print(json.dumps({name: seconds for name, (seconds, _) in results.items()}))


def measure(folder):
    train, held_out, epochs = (384, 128, 2) if hardware.gpus() else (32, 8, 4)
    table = write_subset(folder / "data", train, held_out)
    kinds = "product", "plain", "tuned"
    replies = take_turns(*([sys.executable, "-m", __name__, kind, table, epochs] for kind in kinds))
    # The first epoch pays for page faults, and on a GPU for compiling.
    product, plain, tuned = (
        {name: median(seconds[1:]) for name, seconds in json.loads(reply).items()}
        for reply in replies
    )
    results = []
    for name, took in product.items():
        work = f"Epoch of {name}, {train} images"
        results.append(Result(work, took, plain[name], "plain", None))
        results.append(Result(work, took, tuned[name], "tuned", 1))
        if name == "bt_ll" and hardware.gpus():
            work = "BT-LL's 60 epochs of 752 images (extrapolated from that epoch)"
            results.append(Result(work, took * 60 * 752 / train, None, "", 120))
    return results


if __name__ == "__main__":
    kind, *arguments = sys.argv[1:]
    if kind == "product":
        fit_product(*arguments)
    else:
        fit_baseline(*arguments, *["--tuned"] * (kind == "tuned"))
