"""Recipes x data sets x folds x seeds, expanded to jobs. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchmark import recipes
from benchmark.recipes import Config
from benchmark.sweep import keys, needs, store
from datamodules import sources
from datamodules.errors import InputError
from datamodules.manifest import Manifest
from datamodules.splits import PROTOCOLS, Split, assign, fold_count
from models import hardware

DEFAULT_SEED = 42


@dataclass(frozen=True)
class Request:
    """One row that a table wants: a recipe, with overrides by dotted key, on a data set."""

    name: str
    recipe: str
    data: str
    overrides: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Cluster:
    """What each job asks of Slurm."""

    partition: str | None
    minutes: int
    gpus: int
    cpus: int
    gigabytes: int | None
    at_once: int


@dataclass(frozen=True)
class Sweep:
    """What all rows share. `protocol` and `settings` beat a row's own overrides."""

    out: Path
    budget: str
    protocol: str | None = None
    seeds: int = 1
    settings: Mapping[str, Any] = field(default_factory=dict)
    cluster: Cluster | None = None


@dataclass(frozen=True)
class Job:
    label: str
    config: Config
    folder: Path
    # None runs it on this machine.
    cluster: Cluster | None = None

    @property
    def done(self) -> bool:
        return store.is_complete(self.folder)


@dataclass(frozen=True)
class PlannedRow:
    name: str
    manifest: Manifest
    config: Config
    jobs: tuple[Job, ...] = ()
    skipped: str = ""


def configure(request: Request, sweep: Sweep) -> Config:
    path = recipes.find(request.recipe)
    config = recipes.merge(
        {"recipe": path.stem, "seed_everything": DEFAULT_SEED}, recipes.read(path)
    )
    config = recipes.merge(config, recipes.read(recipes.find(sweep.budget, recipes.BUDGETS)))
    config = recipes.override(config, request.overrides)
    if sweep.protocol:
        config = recipes.override(config, {"data.split": asdict(PROTOCOLS[sweep.protocol])})
    config = recipes.override(config, sweep.settings)
    if sweep.cluster and not recipes.get(config, "trainer.precision"):
        # The key needs it now, and this machine may have other hardware than the nodes.
        precision = "bf16-mixed" if sweep.cluster.gpus else hardware.best_precision("cpu")
        config = recipes.override(config, {"trainer.precision": precision})
    if not isinstance(config["seed_everything"], int):
        raise InputError("seed_everything must be a whole number.")
    source = sources.absolute(request.data)
    return recipes.override(config, {"data.source": source, "data.split": asdict(split_of(config))})


def split_of(config: Config) -> Split:
    try:
        return Split(**recipes.get(config, "data.split", {}))
    except TypeError as error:
        known = ", ".join(asdict(Split()))
        raise InputError(f"data.split: {error}. Its settings are {known}.") from error


def plan(requests: Sequence[Request], sweep: Sweep) -> list[PlannedRow]:
    configs = [configure(request, sweep) for request in requests]
    manifests = _load_each(configs)
    split_keys: dict[str, str] = {}

    def job(name: str, config: Config, manifest: Manifest) -> Job:
        split = split_of(config)
        if (which := f"{id(manifest)} {split}") not in split_keys:
            split_keys[which] = keys.split_key(manifest, assign(manifest, split))
        label = f"{manifest.name} {name} fold {split.fold} seed {config['seed_everything']}"
        folder = keys.run_folder(sweep.out, config, manifest, split_keys[which])
        return Job(label, config, folder, sweep.cluster)

    rows = []
    for request, config, manifest in zip(requests, configs, manifests, strict=True):
        skipped = needs.unmet(config.get("needs") or [], manifest)
        repeats = [
            {"seed_everything": config["seed_everything"] + seed, "data.split.fold": fold}
            for seed in range(0 if skipped else sweep.seeds)
            for fold in range(fold_count(manifest, split_of(config)))
        ]
        jobs = [job(request.name, recipes.override(config, one), manifest) for one in repeats]
        rows.append(PlannedRow(request.name, manifest, config, tuple(jobs), skipped))
    return rows


def _load_each(configs: Sequence[Config]) -> list[Manifest]:
    wanted = [(config["data"]["source"], config["data"].get("options")) for config in configs]
    refuse_equal_labels({source: sources.parse(source).name for source, _ in wanted})
    distinct = {repr(data): data for data in wanted}
    loaded = {
        which: sources.load(source, options=options)
        for which, (source, options) in distinct.items()
    }
    return [loaded[repr(data)] for data in wanted]


def refuse_equal_labels(labels: Mapping[str, str]) -> None:
    first_with: dict[str, str] = {}
    for given, label in labels.items():
        if (other := first_with.setdefault(label.casefold(), given)) != given:
            raise InputError(f"{other} and {given} would both be labelled {label}. Rename one.")


def distinct_jobs(rows: Sequence[PlannedRow]) -> list[Job]:
    """Rows that resolve to the same job share it."""
    return list({job.folder: job for row in rows for job in row.jobs}.values())
