"""The second epoch of each network's last phase, with its validation, at the paper's size."""

import json
import sys

import pandas as pd

from benchmark.sweep import store
from models import hardware
from tests.speed.subset import write_subset
from tests.speed.timing import Result, call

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


def baselines(table, *names):
    return {
        kind: json.loads(call(sys.executable, "-m", "tests.reference.plain", table, *names, *flags))
        for kind, flags in (("plain", []), ("tuned", ["--tuned"]))
    }


def fit_each(table, folder):
    """`lightning fit`, in one process like the baselines, since only epochs are timed."""
    from benchmark.cli import main

    for name in NETWORKS:
        options = [f"--data.source={table}", "--budget.epochs=2", f"--out={folder}/{name}"]
        options += ["--budget.search_trials=1"] + WITHOUT_GAN * (name == "se_hybrid")
        assert main(["fit", f"--config=recipes/{name}.yaml", *options]) == 0


def measure(folder):
    train, held_out = (384, 128) if hardware.gpus() else (32, 8)
    table = write_subset(folder / "data", train, held_out)
    call(sys.executable, "-m", __name__, table, folder)
    others = baselines(table, *NETWORKS)
    reach = {"plain": 1.5 if hardware.best_precision() == "32-true" else 2.5, "tuned": 1}
    results = []
    for name in NETWORKS:
        (run,) = store.find_runs(folder / name)
        took = pd.read_csv(run.folder / store.CURVES).seconds.iloc[-1]
        work = f"Epoch of {name}, {train} images"
        results += [Result(work, took, others[kind][name][0], kind, reach[kind]) for kind in others]
        if name == "bt_ll" and hardware.gpus():
            work = "BT-LL's 60 epochs of 752 images (extrapolated from that epoch)"
            results.append(Result(work, took * 60 * 752 / train, None, "", 120))
    return results


if __name__ == "__main__":
    fit_each(*sys.argv[1:])
