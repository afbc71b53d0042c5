"""A user's project, and the installed commands as real processes."""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests import tiny as runs

BIN = Path(sys.executable).parent
# While the file `hold` exists, training waits in its third epoch.
NETWORK = """
import os, pathlib, signal, sys, time
from torch import distributed, nn

HOLD = pathlib.Path(__file__).with_name("hold")

class Net(nn.Sequential):
    def __init__(self, fault=""):
        layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(2), nn.Flatten()
        super().__init__(*layers, nn.Dropout(), nn.Linear(16, 1))
        self.fault, self.steps = fault, 0

    def forward(self, x):
        trains = self.training and "fit" in sys.argv  # and is not just being timed
        self.steps += trains
        if trains and distributed.is_initialized():
            HOLD.with_name(f"{distributed.get_rank()}.rank").touch()
        if self.steps > 7 and HOLD.exists():
            HOLD.write_text(str(os.getpid()))
            while HOLD.exists():
                time.sleep(0.05)
        if trains and self.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if trains and self.fault == "crowded" and not HOLD.with_name("tried").exists():
            HOLD.with_name("tried").touch()
            raise RuntimeError("CUDA out of memory.")
        if trains and self.fault == "meets":
            HOLD.with_name(f"{os.getpid()}.here").touch()
            while len(list(HOLD.parent.glob("*.here"))) < 2:
                time.sleep(0.05)
        return super().forward(x) * float("nan" if self.fault == "nan" else 1)
"""
RECIPE = """
model:
  class_path: models.own.OwnNetwork
  init_args:
    file: models/net.py
    network: Net
    arguments: {fault: "%s"}
    phase: {epochs: 4, schedule: cosine, learning_rate: 0.01}
data:
  image_size: 24
  augment: [{transform: GaussNoise}]
"""


def write_project(folder):
    """A user's folder, with a `models` package of its own that must not shadow ours."""
    (folder / "models").mkdir()
    (folder / "models" / "__init__.py").write_text("raise ImportError('shadowed')")
    (folder / "models" / "net.py").write_text(NETWORK)
    for name in ("sound", "nan", "killed", "crowded", "meets"):
        (folder / f"{name}.yaml").write_text(RECIPE % name)
    (folder / "benchmark.py").write_text("raise ImportError('shadowed')")
    return folder


def start(cases, *options, inside=()):
    command = [*inside, BIN / "nodulebench", "bench", "--data", cases, "--budget=paper", *options]
    hostile = os.environ | {"PYTHONPATH": "."}
    return subprocess.Popen(
        command,
        env=hostile,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    )


def finish(process, status=0):
    printed = process.communicate(timeout=300)[0]
    assert process.returncode == status, printed
    return printed


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return bool(state) and not state.startswith("Z")


def unbroken(cases, project):
    """At this processor's own precision, as the sweeps run."""
    options = "--config=recipes/budgets/paper.yaml", "--trainer.precision=null"
    return runs.logits(runs.fit("sound.yaml", cases, project / "serial", *options))
