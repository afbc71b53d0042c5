"""What jobs are expected to cost, and which stages they are found to share."""

import pytest
from torch.utils.flop_counter import FlopCounterMode

from benchmark.config import recipes
from benchmark.sweep import checking, costs, worker
from benchmark.sweep.plan import Request, Sweep, plan
from tests import tiny as runs
from tests.fakes.cubes import write_cubes

pytestmark = pytest.mark.usefixtures("tiny")


def tasks_of(cases, out, rows, **sweep):
    """Each row's tasks by its name, and those that prepare for them."""
    requests = [Request(name, recipe, str(cases), changes) for name, recipe, changes in rows]
    planned, estimated = plan(requests, Sweep(out, runs.BUDGET, **sweep)), []
    for row in planned:
        checked = worker.check(row.config, True, checking.part_sizes(row.config, row.manifest))
        assert checked.work
        estimated += [costs.Estimated(job, checked.work) for job in row.jobs]
    own, preparations = costs.as_tasks(estimated)
    return {row.name: [own[job.folder] for job in row.jobs] for row in planned}, preparations


def test_every_recipe_can_be_timed_and_unrelated_ones_wait_for_nothing(tmp_path):
    names, cubes = set(recipes.names()) - {"resnet50"}, write_cubes(tmp_path / "cubes")
    tasks, preparations = tasks_of(cubes, tmp_path, [(name, name, {}) for name in names])
    assert not preparations
    assert not any(task.after for (task,) in tasks.values())
    assert tasks["lesion_size"][0].cost.seconds < tasks["se_hybrid"][0].cost.seconds


def test_a_network_waits_for_the_baseline_of_its_own_fold(cases, tmp_path):
    other = {"model.tuning.learning_rate": 0.1}
    rows = [("mst", "rnnet_mst", {}), ("base", "resnet50", {}), ("other", "rnnet_mst", other)]
    tasks, preparations = tasks_of(cases, tmp_path, rows, protocol="cv5")
    assert [task.after for task in tasks["mst"]] == [(task,) for task in tasks["base"]]
    assert (preparations, tasks["other"][0].after) == ([], ())
    assert tasks["mst"][0].cost.seconds < tasks["other"][0].cost.seconds


def test_rows_that_share_a_gan_wait_for_one_task_per_seed(cases, tmp_path):
    rows = [("hybrid", "se_hybrid", {}), ("no SE", "se_hybrid", {"model.se": False})]
    tasks, preparations = tasks_of(cases, tmp_path, rows, seeds=2)
    for row in tasks.values():
        assert [task.after for task in row] == [(task,) for task in preparations]
    assert [task.arguments[-1] for task in preparations] == ["--stages_only"] * 2


def test_the_time_follows_the_network_and_its_epochs(cases, tmp_path, monkeypatch):
    def count_multiplications(work):
        with FlopCounterMode(display=False) as counter:
            work()
        return counter.get_total_flops() / 1e6

    monkeypatch.setenv("NODULEBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("models.components.stopwatch.cpu_seconds", count_multiplications)
    rows = [
        ("small", "se_hybrid", {"model.architecture": "small_cnn"}),
        ("hybrid", "se_hybrid", {}),
        ("clinical", "cdlr", {"model.inputs": "clinical"}),
        ("deep", "cdlr", {"model.inputs": "dtl"}),
    ]
    seconds = {
        name: tasks_of(cases, tmp_path, [(name, *rest)])[0][name][0].cost.seconds
        for name, *rest in rows
    }
    assert seconds["small"] != seconds["hybrid"]
    assert seconds["clinical"] < 10 < seconds["deep"]
    longer = tasks_of(cases, tmp_path, rows[3:], settings={"budget.epochs": 20})[0]
    assert longer["deep"][0].cost.seconds > 3 * seconds["deep"]
