"""Which task starts when, and with how many threads."""

from pathlib import Path

import pytest

from benchmark.config.compose import compose
from benchmark.config.threads import thread_count
from benchmark.sweep.schedule import Machine, Schedule, makespan
from benchmark.sweep.tasks import Cost, Task
from datamodules.utils import hardware


def task(seconds, after=(), **cost):
    return Task(str(seconds), (), Path(), Cost(seconds, **cost), tuple(after))


def started(schedule):
    return list(iter(schedule.start_next, None))


def test_the_longest_start_first_and_fill_the_cores():
    tasks = [task(seconds) for seconds in (1, 1, 2, 4)]
    assert started(Schedule(tasks, Machine(2, 100))) == [tasks[3], tasks[2]]
    assert makespan(tasks, Machine(2, 100)) == 4
    assert len(started(Schedule([task(1, cores=4) for _ in range(50)], Machine(64, 100)))) == 16


def test_memory_limits_the_jobs_but_one_alone_always_runs():
    assert len(started(Schedule([task(1, mebibytes=40) for _ in range(8)], Machine(8, 100)))) == 2
    assert makespan([task(1, mebibytes=500, cores=16) for _ in range(3)], Machine(8, 100)) == 3


def test_a_short_stage_goes_first_for_the_sake_of_those_that_wait_and_they_hold_no_core():
    stage, others = task(1), [task(4), task(3)]
    waiting = [task(5, [stage]), task(5, [stage])]
    schedule = Schedule([*others, *waiting, stage], Machine(2, 100))
    assert started(schedule) == [stage, others[0]]
    schedule.finish(stage)
    assert started(schedule) == [waiting[0]]


def test_jobs_spread_over_cards_before_they_share_one(monkeypatch):
    cards = [hardware.Gpu(f"{n}", f"GPU-{n}", "card", 9.0, 24_000) for n in range(2)]
    monkeypatch.setattr(hardware, "gpus", lambda: cards)
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 32)
    large, *small = task(9, gpus=2), *(task(1, gpus=1) for _ in range(5))
    schedule = Schedule([large, *small], Machine.at_hand())
    assert (started(schedule), schedule.running[large]) == ([large], None)
    schedule.finish(large)
    assert [schedule.running[one] for one in started(schedule)] == ["GPU-0", "GPU-1"] * 2
    assert len(started(Schedule(small, Machine.at_hand().one_at_a_time()))) == 1


@pytest.mark.parametrize(
    ("cores", "quick", "paper"), [(1, 1, 1), (2, 1, 2), (24, 4, 12), (64, 4, 16)]
)
def test_a_jobs_threads_follow_from_its_image_size_and_the_machine(
    monkeypatch, cores, quick, paper
):
    monkeypatch.setattr(hardware, "cores", lambda: cores)
    monkeypatch.delenv("OMP_NUM_THREADS")
    configs = [compose("bt_ll", "lidc_sim", budget) for budget in ("quick", "paper")]
    assert list(map(thread_count, configs)) == [quick, paper]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert list(map(thread_count, configs)) == [3, 3]
