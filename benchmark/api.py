"""The Python API. Each command is a thin caller of one of these functions.

They import what they need when they are called, so that only those that need torch load it.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from datamodules.utils.errors import InputError
from datamodules.utils.files import output_folder, write_text
from datamodules.utils.overwriting import refuse_overwriting

if TYPE_CHECKING:
    from pandas import DataFrame

    from benchmark.scoring.levels import Level
    from benchmark.scoring.predictions import Rules
    from benchmark.sweep.plan import Sweep
    from benchmark.training.apply import TrainedModel
    from benchmark.training.parser import RecipeCLI
    from datamodules.audit import Audit
    from datamodules.module import NoduleData
    from models.base import Model


Name = str | Path
Names = Name | Sequence[Name] | None
Settings = Mapping[str, Any] | None


def bench(
    recipes: Names = None,
    data: Names = None,
    *,
    external: Names = None,
    budget: Name = "quick",
    protocol: str | None = None,
    seeds: int = 1,
    with_controls: bool = False,
    threshold: float | None = None,
    level: "Level" = "case",
    settings: Settings = None,
    out: Name = "results",
    slurm: Settings = None,
    dry_run: bool = False,
    verbose: bool = False,
) -> "DataFrame":
    """Train every recipe on every data set, write the report, and return results.csv's rows.

    Args:
        recipes: Shipped names or YAML files. By default, all shipped recipes.
        data: Data sets' names, NAME=FOLDER, tables, data cards or folders. By default, the public
            data sets that are present, else lidc_sim.
        external: Data sets that every trained model is also tested on.
        budget: quick, reduced, paper or a YAML file.
        protocol: holdout, cv5, cv10 or official.
        seeds: The number of training seeds.
        with_controls: Add each recipe's declared control, if the sweep lacks it.
        threshold: A probability to call cases positive at, in place of Youden's threshold.
        level: Score each case, or pool the scores per "lesion" or per "patient".
        settings: Overrides by dotted key, as for `--set`.
        out: The folder for runs and the report.
        slurm: Run on Slurm, with any of partition, minutes, gpus, cpus, gigabytes, at_once
            and sbatch, a list of further options such as account=lab.
        dry_run: Check the settings, and return the jobs with their expected seconds instead.
        verbose: Print the audit's findings and the comparison table.
    """
    from benchmark.report import check_folder, mention_other_runs, publish
    from benchmark.scoring.levels import require_level
    from benchmark.sweep import external as external_tests
    from benchmark.sweep import runner
    from benchmark.sweep.plan import add_controls, plan, requests_for

    sweep = _sweep(out, budget, protocol, seeds, settings, slurm, dry_run)
    requests = requests_for(_listed(recipes), _listed(data))
    check_folder(sweep.out)
    planned = plan(add_controls(requests, sweep) if with_controls else requests, sweep)
    tests, rules = (
        external_tests.plan(planned, _listed(external), sweep.out),
        _rules(threshold, level),
    )
    for manifest in {*(row.manifest for row in planned), *(test.sites.external for test in tests)}:
        require_level(level, any(sample.lesion for sample in manifest.samples), manifest.marks)
    if dry_run:
        return runner.list_jobs(planned, tests)
    rows = runner.run(planned, sweep.out, verbose, tests)
    results = publish(rows, sweep.out, verbose, rules)
    if verbose:
        mention_other_runs([run for row in rows for run in row.runs], sweep.out)
    return results


def table(
    name: Name,
    data: Names = None,
    *,
    rows: Names = None,
    grouped: bool = True,
    budget: Name = "paper",
    protocol: str | None = None,
    seeds: int = 1,
    settings: Settings = None,
    out: Name = "results",
    slurm: Settings = None,
    dry_run: bool = False,
    verbose: bool = False,
) -> "DataFrame":
    """Rerun a paper's table, write the report, and return verdicts.csv's rows.

    `name` is PAPER/TABLE, PAPER or a YAML file, and `rows` limits it to some rows. Unless
    `grouped`, a paper's split by image is not run again with patients and copies kept together.
    The other arguments are those of `bench`. `attrs["failed"]` of the result names failed rows.
    """
    from benchmark.report import check_folder, csv_text, mention_other_runs, publish_entries, show
    from benchmark.tables import evaluate, forecast, plan, render, schema, verdicts

    sweep = _sweep(out, budget, protocol, seeds, settings, slurm, dry_run)
    tables = schema.find(str(name))
    check_folder(sweep.out)
    refuse_overwriting(sweep.out, {verdicts.FILE: verdicts.OPENING})
    if not data and (own := dict.fromkeys(t.declared.data for t in tables if t.needs_data)):
        print(f"No data were named: using {', '.join(own)}.", file=sys.stderr)
    lines = plan.plan_lines(tables, _listed(rows), _listed(data), sweep, dry_run, grouped)
    by_table = [list(group) for _, group in groupby(lines, lambda line: line.table)]
    if dry_run:
        jobs = forecast.jobs_section(lines, sweep)
        if verbose:
            show([*map(render.preview, by_table), jobs])
        return forecast.as_frame(jobs)

    entries = evaluate.train(lines, sweep.out, verbose)
    reruns = [evaluate.rerun(group, entries, sweep.out) for group in by_table]
    cells = [cell for one in reruns for cell in one.cells if cell.line.is_judged]
    write_text(sweep.out / verdicts.FILE, csv_text(verdicts.HEADER, map(verdicts.record, cells)))
    distinct = list(dict.fromkeys(entries.values()))
    results = publish_entries(distinct, sweep.out, render.sections(reruns), verbose)
    if verbose:
        mention_other_runs([run for entry in distinct for run in entry.runs], sweep.out)
    judged = verdicts.as_frame(cells)
    judged.attrs = results.attrs | {"summary": render.conclusion(reruns)}
    return judged


def report(
    paths: Names = "results",
    *,
    threshold: float | None = None,
    level: "Level" = "case",
    out: Name = "results",
    verbose: bool = False,
) -> "DataFrame":
    """Score output folders, run folders or predictions files, without training.

    It writes the report, and returns results.csv's rows. `threshold` and `level` are as in `bench`.
    """
    from benchmark.report import check_folder, publish_entries
    from benchmark.report.sources import gather

    inputs, folder = list(map(Path, _listed(paths))), output_folder(out)
    check_folder(folder)
    return publish_entries(gather(inputs, _rules(threshold, level)), folder, verbose=verbose)


def audit(data: Name, *, out: Name | None = None) -> "Audit":
    """Check a data set for duplicates, leaks and shortcuts.

    With `out`, it also writes audit.json, cases_as_read.csv and pictures of the cases there.
    """
    from datamodules import sources
    from datamodules.audit import audit as examine
    from datamodules.audit.outputs import write_audit

    # Conflicting labels and a single class are for the audit to show, not to stop at.
    manifest = sources.load(str(data), labelled=False)
    result = examine(manifest)
    if out is not None:
        write_audit(manifest, result, output_folder(out))
    return result


def load(path: Name) -> "TrainedModel":
    """One run's folder, or a folder with the folds and seeds of one recipe as an ensemble."""
    from benchmark.runs.store import CHECKPOINT
    from benchmark.training.apply import TrainedModel

    path = Path(path)
    return TrainedModel(path.parent if path.name == CHECKPOINT else path)


def create_model(recipe: Name, budget: Name = "paper", **arguments: Any) -> "Model":
    """A recipe's LightningModule. Keywords replace its arguments, and beat the budget."""
    return _build(recipe, "lidc_sim", budget, {"model": {"init_args": _plain(arguments)}}).model


def create_datamodule(
    recipe: Name, data: Name = "lidc_sim", budget: Name = "paper", **arguments: Any
) -> "NoduleData":
    """The DataModule with a recipe's data settings. Keywords replace them, and beat the budget."""
    import torch

    with torch.random.fork_rng(devices=[]):  # the recipe's model is built on the way
        return _build(recipe, data, budget, {"data": _plain(arguments)}).datamodule


def _build(recipe: Name, data: Name, budget: Name, settings: Mapping[str, Any]) -> "RecipeCLI":
    from benchmark.config.compose import compose
    from benchmark.training.parser import RecipeCLI

    return RecipeCLI([compose(recipe, data, budget, settings=settings)], seeds=False)


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As YAML would give them: dataclasses as dictionaries, and paths as text."""

    def convert(value: Any) -> Any:
        if is_dataclass(value) and not isinstance(value, type):
            return asdict(value)
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return json.loads(json.dumps(dict(settings), default=convert))


def _rules(threshold: float | None, level: "Level") -> "Rules":
    from benchmark.scoring.predictions import Rules

    return Rules(level=level) if threshold is None else Rules(threshold, level)


def _listed(given: Names) -> list[str]:
    return [str(given)] if isinstance(given, str | Path) else list(map(str, given or ()))


def _sweep(
    out: Name,
    budget: Name,
    protocol: str | None,
    seeds: int,
    settings: Settings,
    slurm: Settings,
    dry_run: bool,
) -> "Sweep":
    from benchmark.config.validation import refuse_unused
    from benchmark.sweep.cluster import Cluster
    from benchmark.sweep.launchers.slurm import require_slurm
    from benchmark.sweep.plan import Sweep

    if type(seeds) is not int or seeds < 1:
        raise InputError(f"seeds is {seeds!r}. Give the number of seeds, 1 or more.")
    refuse_unused(settings or {})
    if cluster := None if slurm is None else Cluster.of(slurm):
        require_slurm(submitting=not dry_run)
    return Sweep(output_folder(out), str(budget), protocol, seeds, _plain(settings or {}), cluster)
