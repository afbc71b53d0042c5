"""Recipes x data sets x folds x seeds, expanded to jobs. Nothing here imports torch."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark.config import needs, recipes, threads
from benchmark.config.budget import takes_setting
from benchmark.config.compose import compose, split_of
from benchmark.config.controls import control_of
from benchmark.config.recipes import Config
from benchmark.config.validation import given_keys
from benchmark.runs import keys, store
from benchmark.sweep.cluster import Cluster
from datamodules import sources
from datamodules.manifest import Manifest
from datamodules.splits import assign, fold_count, protocol_name
from datamodules.utils import hardware
from datamodules.utils.errors import InputError


@dataclass(frozen=True)
class Request:
    """One row that a table wants: a recipe, with overrides by dotted key, on a data set."""

    name: str
    recipe: str
    data: str
    overrides: Mapping[str, Any] = field(default_factory=dict)
    # In place of the sweep's own settings.
    settings: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Sweep:
    """What all rows share. `protocol` and `settings` beat a row's own overrides."""

    out: Path
    budget: str
    protocol: str | None = None
    seeds: int = 1
    settings: Mapping[str, Any] = field(default_factory=dict)
    cluster: Cluster | None = None


class Resumable:
    """Work whose result is a run folder."""

    folder: Path

    @property
    def done(self) -> bool:
        return store.is_complete(self.folder)


@dataclass(frozen=True)
class Job(Resumable):
    label: str
    config: Config
    folder: Path
    # None runs it on this machine.
    cluster: Cluster | None = None
    # What the job must find unchanged when it starts.
    ingredients: keys.Ingredients = field(default_factory=dict)


@dataclass(frozen=True)
class PlannedRow:
    name: str
    manifest: Manifest
    config: Config
    jobs: tuple[Job, ...] = ()
    skipped: str = ""


def requests_for(wanted: Sequence[str], data: Sequence[str]) -> list[Request]:
    """Every recipe on every data set. The defaults are all that are shipped or present."""
    paths = [recipes.find(one).resolve() for one in wanted or recipes.names()]
    names = {str(path): path.stem for path in paths}
    refuse_equal_labels(names)
    if not data:
        data = sources.present() or ["lidc_sim"]
        print(f"No data were named: using {', '.join(data)}.", file=sys.stderr)
    return [
        Request(name, path, source)
        for source in dict.fromkeys(map(sources.absolute, data))
        for path, name in names.items()
    ]


def add_controls(requests: Sequence[Request], sweep: Sweep) -> list[Request]:
    """The requests, and each one's control where they lack it."""
    every = {(request.name, request.data): request for request in requests}
    for request in requests:
        if not (control := control_of(configure(request, sweep))):
            continue
        recipe, settings = request.recipe, {**sweep.settings, **control.settings}
        if control.recipe:
            beside = Path(request.recipe).parent / control.recipe
            recipe = str(beside if beside.is_file() else recipes.find(control.recipe))
            config = recipes.read(Path(recipe))
            settings = {key: v for key, v in settings.items() if takes_setting(config, key)}
        overrides = {"recipe": control.name, "control": None}
        settings.pop("control", None)
        wanted = Request(control.name, recipe, request.data, overrides, settings)
        every.setdefault((control.name, request.data), wanted)
    return list(every.values())


def configure(request: Request, sweep: Sweep) -> Config:
    config = compose(
        request.recipe,
        request.data,
        sweep.budget,
        sweep.protocol,
        request.overrides,
        sweep.settings if request.settings is None else request.settings,
    )
    if sweep.cluster:
        _require_every_gpu_used(config, sweep.cluster.gpus)
    # The key needs the precision now, and a job may meet other hardware than this process sees.
    if sweep.cluster and not recipes.get(config, "trainer.precision"):
        precision = "bf16-mixed" if sweep.cluster.gpus else hardware.best_precision("cpu")
        return recipes.override(config, {"trainer.precision": precision})
    if len({gpu.capability for gpu in hardware.gpus()}) > 1:
        return recipes.override(config, {"trainer.precision": keys.precision(config)})
    return config


def _require_every_gpu_used(config: Config, gpus: int) -> None:
    if gpus and recipes.get(config, "trainer.accelerator") == "cpu":
        raise InputError("With trainer.accelerator=cpu the GPUs would stay idle. Give --gpus 0.")
    takes_all = str(recipes.get(config, "trainer.devices")) in ("auto", "-1")
    if gpus and not takes_all and (devices := threads.process_count(config)) != gpus:
        raise InputError(
            f"Each job would get {gpus} GPUs and train on {devices}. Give --gpus {devices}, or "
            f"--set trainer.devices={gpus}, under which every card takes a whole batch."
        )


def plan(requests: Sequence[Request], sweep: Sweep) -> list[PlannedRow]:
    configs = [configure(request, sweep) for request in requests]
    manifests = _load_each(configs)
    _refuse_unused_shares(sweep, configs, manifests)
    split_keys: dict[str, str] = {}

    def job(name: str, config: Config, manifest: Manifest) -> Job:
        split = split_of(config)
        if (which := f"{id(manifest)} {split}") not in split_keys:
            split_keys[which] = keys.split_key(manifest, assign(manifest, split))
        label = f"{manifest.name} {name} fold {split.fold} seed {config['seed_everything']}"
        made_of = keys.ingredients(config, manifest, split_keys[which])
        folder = keys.folder_of(sweep.out, config, manifest, made_of)
        return Job(label, config, folder, sweep.cluster, made_of)

    rows = []
    for request, config, manifest in zip(requests, configs, manifests, strict=True):
        skipped = needs.unmet(config.get("needs") or [], manifest)
        each = [] if skipped else repeats(config, sweep, fold_count(manifest, split_of(config)))
        jobs = [job(request.name, one, manifest) for one in each]
        rows.append(PlannedRow(request.name, manifest, config, tuple(jobs), skipped))
    return rows


def repeats(config: Config, sweep: Sweep, folds: int) -> list[Config]:
    """A row's config for each seed and fold."""
    first = config["seed_everything"]
    return [
        recipes.override(config, {"seed_everything": seed, "data.split.fold": fold})
        for seed in range(first, first + sweep.seeds)
        for fold in range(folds)
    ]


def _refuse_unused_shares(
    sweep: Sweep, configs: Sequence[Config], manifests: Sequence[Manifest]
) -> None:
    shares = sorted({"data.split.val", "data.split.test"} & set(given_keys(sweep.settings)))
    protocols = set(map(protocol_name, manifests, map(split_of, configs)))
    if shares and protocols and not any(name.startswith("holdout") for name in protocols):
        raise InputError(
            f"{shares[0]} has no effect under {', '.join(sorted(protocols))}. It is for holdout."
        )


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
