"""Real processes: the installed commands, failing jobs, kills, rivals, DDP and Slurm."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from benchmark.runs import store
from benchmark.sweep.launchers import local
from benchmark.sweep.plan import Job
from datamodules.utils import hardware
from tests import tiny as runs

BIN = Path(sys.executable).parent
# While the file `hold` exists, training waits in its third epoch.
NETWORK = """
import os, pathlib, signal, time
from torch import nn

HOLD = pathlib.Path(__file__).with_name("hold")

class Net(nn.Sequential):
    def __init__(self, fault=""):
        layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(2), nn.Flatten()
        super().__init__(*layers, nn.Dropout(), nn.Linear(16, 1))
        self.fault, self.steps = fault, 0

    def forward(self, x):
        self.steps += self.training
        if self.steps > 7 and HOLD.exists():
            HOLD.write_text(str(os.getpid()))
            while HOLD.exists():
                time.sleep(0.05)
        if self.training and self.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.training and self.fault == "crowded" and not HOLD.with_name("tried").exists():
            HOLD.with_name("tried").touch()
            raise RuntimeError("CUDA out of memory.")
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


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder, with a `models` package of its own that must not shadow ours."""
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "__init__.py").write_text("raise ImportError('shadowed')")
    (tmp_path / "models" / "net.py").write_text(NETWORK)
    for name in ("sound", "nan", "killed", "crowded"):
        (tmp_path / f"{name}.yaml").write_text(RECIPE % name)
    (tmp_path / "benchmark.py").write_text("raise ImportError('shadowed')")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def start(cases, *options):
    command = [BIN / "nodulebench", "bench", "--data", cases, "--budget=paper", *options]
    hostile = os.environ | {"PYTHONPATH": "."}
    return subprocess.Popen(
        command, env=hostile, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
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


def test_failed_jobs_leave_the_others_whole_and_two_sweeps_repeat_nothing(cases, project):
    sweeps = [start(cases, "--recipes", "nan.yaml", "sound.yaml", "killed.yaml") for _ in range(2)]
    for sweep in sweeps:
        printed = " ".join(finish(sweep, status=1).split())
        assert "no longer a number" in printed
        assert "running out of memory" in printed
    (run,) = store.find_runs(project / "results")
    assert (run.folder / "log.txt").read_text().count("epoch 1/4") == 1
    results = pd.read_csv(project / "results" / "results.csv").dropna(subset="value")
    assert set(results.recipe) == {"sound"}
    assert runs.logits(run).equals(unbroken(cases, project))


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_sweep_leaves_no_process_and_goes_on(cases, project, blow, status):
    (hold := project / "models" / "hold").touch()
    sweep = start(cases, "--recipes", "sound.yaml")
    wait_for(hold.read_text)
    sweep.send_signal(blow)
    finish(sweep, status)
    wait_for(lambda: not is_alive(hold.read_text()))
    assert not store.find_runs(project / "results")
    hold.unlink()
    finish(start(cases, "--recipes", "sound.yaml"))
    (run,) = store.find_runs(project / "results")
    assert (run.folder / "log.txt").read_text().count("epoch 2/4") == 1
    assert runs.logits(run).equals(unbroken(cases, project))


def test_ddp_gives_one_prediction_a_case_and_runs_steps_once(cases, tmp_path):
    options = "--model.backbone=test_resnet --model.pretrained=false --trainer.devices=2"
    split = "--data.split.test=0.19 --data.batch_size=4"
    command = [BIN / "lightning", "fit", "--config=recipes/rnnet_mst.yaml", "--config", runs.BUDGET]
    command += [f"--data.source={cases}", *options.split(), *split.split()]
    printed = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    assert printed.count("tuned ResNet, epoch") == 1
    (run,) = store.find_runs(tmp_path / "results")
    tested = pd.read_csv(run.folder / store.SPLIT).query("part == 'test'").id
    assert len(tested) % 2 == 1
    assert sorted(runs.logits(run).index) == sorted(tested)


def test_jobs_spread_over_cards_before_they_share_one(monkeypatch):
    cards = [hardware.Gpu(f"{n}", f"GPU-{n}", "card", 9.0, 24_000) for n in range(2)]
    monkeypatch.setattr(hardware, "gpus", lambda: cards)
    monkeypatch.setattr("joblib.cpu_count", lambda: 32)
    job, large = (Job("", {"trainer": {"devices": n}}, Path()) for n in (1, 2))
    assert [slot.gpu for slot in local.slots([job], True)] == ["GPU-0", "GPU-1"] * 2
    assert [slot.gpu for slot in local.slots([job], False)] == ["GPU-0", "GPU-1"]
    assert local.slots([large], True) == [local.Slot()]


def test_a_job_that_is_crowded_out_of_a_card_runs_again_last(cases, project):
    one_card_for_two = (
        "import sys; from benchmark import cli; from benchmark.sweep.launchers import local;"
        "local.slots = lambda jobs, share_cards: [local.Slot()] * (1 + share_cards);"
        "sys.exit(cli.main())"
    )
    command = [sys.executable, "-P", "-c", one_card_for_two, "bench", f"--data={cases}"]
    command += ["--recipes", "crowded.yaml", "sound.yaml"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "[2/2] cases crowded" in printed
    crowded, sound = store.find_runs(project / "results")
    assert "out of memory" in (crowded.folder / "log.txt").read_text()
    assert runs.logits(crowded).equals(runs.logits(sound))


@pytest.mark.skipif(not os.environ.get("NODULEBENCH_TEST_SLURM"), reason="see `make test-slurm`")
def test_slurm_resumes_after_preemption_with_the_predictions_of_a_serial_run(cases, project):
    def slurm(*command):
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    shutil.copy("sound.yaml", "twin.yaml")
    (hold := project / "models" / "hold").touch()
    cluster = "--launcher=slurm --partition=main --gpus=0 --cpus=2 --time=10"
    sweep = start(cases, "--recipes", "sound.yaml", "twin.yaml", *cluster.split())
    wait_for(hold.read_text)
    task = slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i")
    assert "_" in task  # a member of an array
    slurm("scancel", "--signal=USR2", task)  # the warning that comes before pre-emption
    wait_for(lambda: slurm("squeue", "--noheader", f"--job={task}", "--format=%T") == "PENDING")
    hold.unlink()
    slurm("scontrol", "update", f"JobId={task}", "StartTime=now")
    finish(sweep)

    found, serial = store.find_runs(project / "results"), unbroken(cases, project)
    logs = "".join((run.folder / "log.txt").read_text() for run in found)
    assert (len(found), logs.count("Fitting"), logs.count("epoch 2/4")) == (2, 3, 2)
    assert all(runs.logits(run).equals(serial) for run in found)
