"""The Slurm launcher, and sweeps inside a user's own job, on .ci/with-slurm's Slurm."""

import os
import shlex
import subprocess
import time

import pytest

from benchmark.runs import store
from tests import tiny as runs
from tests.integration.project import BIN, finish, start, unbroken, wait_for

pytestmark = pytest.mark.skipif(
    not os.environ.get("NODULEBENCH_TEST_SLURM"), reason="see `make test-slurm`"
)
CLUSTER = ["--launcher=slurm", "--partition=main", "--gpus=0", "--time=20"]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def job_field(job, field):
    return slurm("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--format={field}")


def submitted(printed):
    return [line.split()[3].strip(",") for line in printed.splitlines() if "Submitted" in line]


@pytest.mark.parametrize("cause", ["time limit", "pre-emption"])
def test_a_requeued_job_resumes_with_the_predictions_of_a_serial_run(cases, project, cause):
    (hold := project / "models" / "hold").touch()
    sweep = start(cases, "--recipes", "sound.yaml", *CLUSTER, "--cpus=2")
    wait_for(hold.read_text)
    job = slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i")
    if cause == "time limit":
        slurm("scancel", "--signal=USR2", job)  # the warning that comes before it
    else:
        slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true")
        wait_for(lambda: "PreemptTime=2" in slurm("scontrol", "show", "job", job))
        hold.unlink()  # Lightning stops at the end of its step
    wait_for(lambda: job_field(job, "%T") == "PENDING")
    hold.unlink(missing_ok=True)
    time.sleep(2)  # a node refuses a job that restarts in the second in which it ended
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now")
    finish(sweep)

    (run,) = store.find_runs(project / "results")
    log = (run.folder / "log.txt").read_text()
    assert (log.count("Fitting"), log.count("epoch 2/4")) == (2, 1)
    assert runs.logits(run).equals(unbroken(cases, project))


def test_a_large_sweep_goes_in_chunks_and_failures_show_as_failures(cases, project):
    recipes = "--recipes", "nan.yaml", "sound.yaml", "--seeds=2"
    printed = finish(start(cases, *recipes, *CLUSTER, "--cpus=1", "--at-once=3"), status=1)
    arrays = submitted(printed)
    assert len(arrays) == 2
    second = next((project / "results" / "slurm").glob(f"{arrays[1]}_*.sh")).read_text()
    assert f"--dependency=afterany:{arrays[0]}" in second  # or four would run at once
    assert "--cpus-per-task=1" in second.partition("srun")[2]
    states = " ".join(job_field(array, "%T") for array in arrays).split()
    assert sorted(states) == ["COMPLETED"] * 2 + ["FAILED"] * 2
    assert printed.count("FAILED: The loss is no longer a number") == 2
    assert len(store.find_runs(project / "results")) == 2


def test_any_sbatch_option_arrives_as_text_even_from_inside_an_allocation(cases, project):
    comment = 'it\'s "mine" $(touch ran) `touch ran`; # --hold'
    options = "--sbatch", f"comment={comment}", "account=lab", "job-name=a b", "--cpus=1"
    inside = "salloc", "--ntasks=1", "--mem=1G"
    printed = finish(start(cases, "--recipes", "sound.yaml", *CLUSTER, *options, inside=inside))
    (job,) = submitted(printed)
    assert job_field(job, "%k|%a|%j") == f"{comment}|lab|a b"
    assert not (project / "ran").exists()
    assert "wckey" not in next((project / "results" / "slurm").glob("*.sh")).read_text()
    refused = start(cases, "--recipes", "nan.yaml", *CLUSTER, "--sbatch=no-such-option")
    assert "Slurm refused" in finish(refused, status=2)


def test_a_job_waits_for_the_one_that_fits_its_stage(cases, project):
    network = "model.backbone=test_resnet", "model.pretrained=false", "budget.epochs=1"
    recipes = "--recipes", "rnnet_mst", "resnet50", "--set", *network, "budget.image_size=32"
    finish(start(cases, *recipes, *CLUSTER, "--cpus=1"))
    baseline, follower = (run.folder / "log.txt" for run in store.find_runs(project / "results"))
    assert "tuned ResNet, epoch" in baseline.read_text()
    assert "tuned ResNet, epoch" not in follower.read_text()
    assert (
        sum("afterany" in path.read_text() for path in project.glob("results/slurm/[0-9]*.sh")) == 1
    )


def test_a_cancelled_job_is_not_requeued(cases, project):
    (hold := project / "models" / "hold").touch()
    sweep = start(cases, "--recipes", "sound.yaml", *CLUSTER, "--cpus=1")
    wait_for(hold.read_text)
    slurm("scancel", "--name=nodulebench")
    hold.unlink()
    assert "FAILED: it was cancelled" in finish(sweep, status=1)


def test_sweeps_run_inside_a_users_own_allocation(cases, project):
    inside = "salloc", "--ntasks=2", "--mem=8G"
    finish(start(cases, "--recipes", "sound.yaml", "--seeds=2", inside=inside))
    assert len(store.find_runs(project / "results")) == 2


@pytest.mark.parametrize(("tasks", "through"), [(1, []), (2, []), (2, ["srun"])])
def test_ddp_uses_every_device_inside_a_users_own_sbatch(
    cases, project, monkeypatch, tasks, through
):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")  # the node's name is not a host's
    fit = [*through, BIN / "lightning", "fit", "--config=sound.yaml", f"--data.source={cases}"]
    command = shlex.join(map(str, [*fit, "--trainer.devices=2"]))
    options = [f"--ntasks-per-node={tasks}", f"--ntasks={tasks}", "--parsable", "--output=log"]
    job = slurm("sbatch", *options, f"--wrap={command}")
    wait_for(lambda: job_field(job, "%T") in ("COMPLETED", "FAILED"))
    assert job_field(job, "%T") == "COMPLETED", (project / "log").read_text()
    assert len(store.find_runs(project / "results")) == 1
    assert {path.name for path in (project / "models").glob("*.rank")} == {"0.rank", "1.rank"}
