"""`--dry-run`'s time against the real one, for each network and for the whole sweep."""

import re
import subprocess
import time

import pandas as pd

import nodulebench
from benchmark.config import recipes
from tests.speed.sweep import write_cases
from tests.speed.timing import NODULEBENCH, Result, call, seconds

DONE = re.compile(r"^\[\d+/\d+\] (.+): done in ([\d:]+)", re.MULTILINE)
CONTROLS = "lesion_size", "thumbnail_neighbour"


def compare(out, names, data, budget, settings):
    """Returns the results, and the sweep's command."""
    jobs = nodulebench.bench(names, data, budget=budget, settings=settings, out=out, dry_run=True)
    command = [NODULEBENCH, "bench", f"--data={data}", f"--budget={budget}", f"--out={out}"]
    command += ["--recipes", *names, "--set", *(f"{key}={v}" for key, v in settings.items())]
    started = time.perf_counter()
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    pairs = {"the whole sweep": (jobs.attrs["seconds"], time.perf_counter() - started)}
    expected = jobs.set_index("job").seconds
    for job, clock in sorted(DONE.findall(printed)):
        if (name := job.split()[1]) not in CONTROLS:  # they take less than the clock shows
            pairs[name] = expected[job], pd.Timedelta(clock).total_seconds()
    return [
        Result(
            f"Estimate of {name}, {budget}: {estimate:.0f} s for {real:.0f} s",
            max(estimate / real, real / estimate),
            None,
            "",
            2,
            unit="x",
        )
        for name, (estimate, real) in pairs.items()
    ], command


def measure(folder):
    shorter = {"budget.epochs": 3, "budget.train_samples": 96}
    quick, command = compare(folder / "quick", recipes.names(), "lidc_sim", "quick", shorter)
    again = f"That sweep of {len(recipes.names())} recipes, finished"
    finished = Result(again, seconds(lambda: call(*command)), None, "", 10)
    table = write_cases(folder / "data", 48)
    paper, _ = compare(
        folder / "paper", ["bt_ll", "resnet50"], table, "paper", {"budget.epochs": 2}
    )
    return [*quick, finished, *paper]
