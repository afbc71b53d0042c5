"""Runs that a later one has replaced, and removing them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from benchmark.config import recipes
from benchmark.config.compose import split_of
from benchmark.config.recipes import Config
from benchmark.runs import external, keys, store
from datamodules import sources
from datamodules.manifest import Manifest
from datamodules.splits import assign, fold_count
from datamodules.utils.errors import InputError
from datamodules.utils.keys import KEY, content_key

# All that a run writes. Anything else in its folder is the user's.
OWN_FILES = (
    store.RECORD,
    *store.CHECKED,
    store.UNFINISHED,
    store.LOG,
    "figures/*.png",
    "pictures/*.png",
)


@dataclass(frozen=True)
class Superseded:
    folder: Path
    files: tuple[Path, ...]


def find(out: Path) -> list[Superseded]:
    """A run is superseded if its own config, on today's data and code, leads to other runs, and
    those are whole in every fold. Other settings give another result, which replaces nothing.
    """
    load = cache(lambda source, options: sources.load(source, options=json.loads(options)))
    configs = dict(_configs(out))
    starts = {Path(path).resolve().parent for c in configs.values() if (path := c.get("ckpt_path"))}
    found = []
    for folder, config in configs.items():
        with suppress(InputError, OSError, KeyError, TypeError):  # what cannot be checked stays
            data = config["data"]
            manifest = load(data["source"], json.dumps(data.get("options")))
            current = [one.resolve() for one in _current_folders(out, config, manifest)]
            if folder.resolve() not in {*current, *starts} and all(map(_is_whole, current)):
                found.append(folder)
    found += _external_tests(out, {folder.name for folder in found})
    return [
        Superseded(folder, tuple(file for own in OWN_FILES for file in sorted(folder.glob(own))))
        for folder in found
    ]


def _external_tests(out: Path, trained: set[str]) -> Iterator[Path]:
    """Those of the runs with these keys."""
    for folder in store.run_folders(out / external.FOLDER):
        with suppress(InputError):
            if content_key(store.Run.open(folder).record.ingredients) in trained:
                yield folder


def _configs(out: Path) -> Iterator[tuple[Path, Config]]:
    for path in sorted(out.glob(f"runs/*/*/*/{store.CONFIG}")):
        folder = path.parent
        if folder.resolve() != out.resolve() / folder.relative_to(out) or not re.fullmatch(
            KEY, folder.name
        ):
            continue  # a link to another place, or a copy that the user has named
        with suppress(InputError, OSError):
            config = recipes.read(path)
            if store.is_run(folder):  # this machine's own precision may be another
                precision = store.Run.open(folder).record.precision
                config = recipes.override(config, {"trainer.precision": precision})
            yield folder, config


def _current_folders(out: Path, config: Config, manifest: Manifest) -> Iterator[Path]:
    for fold in range(fold_count(manifest, split_of(config))):
        own = recipes.override(config, {"data.split.fold": fold})
        split = keys.split_key(manifest, assign(manifest, split_of(own)))
        yield keys.run_folder(out, own, manifest, split)


def _is_whole(folder: Path) -> bool:
    return store.is_complete(folder) and (folder / store.CHECKPOINT).is_file()


def remove(runs: Sequence[Superseded]) -> list[Superseded]:
    """Returns those that it removed. One that a job is working in stays."""
    removed = []
    for run in runs:
        with suppress(Timeout), FileLock(run.folder / store.LOCK, blocking=False):
            opened = store.Run.open(run.folder) if store.is_run(run.folder) else None
            for file in run.files:  # run.json first, so that a part of a run never counts
                file.unlink(missing_ok=True)
            (run.folder / store.LOCK).unlink(missing_ok=True)
            removed.append(run)
            with suppress(InputError):
                others = store.find_runs(run.folder.parents[1])
                if opened and all(other.audit != opened.audit for other in others):
                    opened.audit.unlink(missing_ok=True)
                    opened.cohort_file.unlink(missing_ok=True)
    for folder in (run.folder / name for run in removed for name in ("figures", "pictures", "")):
        with suppress(OSError):  # it is absent, or holds something of the user's
            folder.rmdir()
    return removed
