"""What `nodulebench report` was pointed at: output folders, run folders and predictions files."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.report.entries import BoardEntry, control_name, from_row
from benchmark.runs import store
from benchmark.runs.cohort import Cohort
from benchmark.runs.keys import LIBRARIES
from benchmark.scoring.levels import names_lesions, require_level
from benchmark.scoring.predictions import Rules, assemble
from benchmark.scoring.runs import by_seed, has_every_fold, read_saved
from datamodules.manifest import PATIENTS_UNKNOWN
from datamodules.utils.errors import InputError
from datamodules.utils.keys import file_key


def gather(paths: Sequence[Path], rules: Rules) -> list[BoardEntry]:
    runs: list[store.Run] = []
    named: set[Path] = set()
    files: dict[Path, Path] = {}
    applied: dict[Path, BoardEntry] = {}
    # By the folder of their recipe.
    unreadable: dict[Path, str] = {}
    for path in paths:
        # A run's own predictions stand for the run, which knows that they may be simulated.
        folder = path.parent if path.name == store.PREDICTIONS else path
        if not path.exists():
            raise InputError(f"{path} does not exist. Correct the path.")
        if store.is_run(folder):
            runs += open_runs([folder], unreadable)
            named.add(folder)
        elif (folder / store.APPLIED).is_file() and (entry := from_applied(folder, rules)):
            applied[folder.resolve()] = entry
        elif path.is_file():
            files.setdefault(path.resolve(), path)
        elif found := store.run_folders(path):
            runs += open_runs(found, unreadable)
        else:
            raise InputError(
                f"{path} holds no finished run. Name a sweep's output folder, a run folder, "
                "or predictions files one by one."
            )
    entries = [*run_entries(runs, named, unreadable, rules), *applied.values()]
    entries += [from_file(path, rules) for path in files.values()]
    return tell_apart(entries, list(files.values()))


def open_runs(folders: Sequence[Path], unreadable: dict[Path, str]) -> Iterator[store.Run]:
    for folder in folders:
        try:
            yield store.Run.open(folder)
        except store.DamagedError as error:
            unreadable[folder.resolve().parent] = str(error)


def run_entries(
    runs: Sequence[store.Run], named: set[Path], unreadable: dict[Path, str], rules: Rules
) -> Iterator[BoardEntry]:
    variants: dict[tuple[str, ...], dict[tuple[int, int], store.Run]] = defaultdict(dict)
    for run in runs:
        record = run.record
        variant: tuple[str, ...] = (
            record.dataset,
            record.recipe,
            record.protocol,
            record.budget,
            record.variant,
        )
        variant += (record.trained_on, record.data_version)
        # The keys of format 1 leave the libraries out.
        variant += (repr([record.versions.get(name) for name in LIBRARIES]),)
        # A run that is met twice, or was copied, counts once.
        variants[variant].setdefault((record.seed, record.fold), run)
    unmentioned = dict(unreadable)
    for found in variants.values():
        for entry in variant_entries(list(found.values()), named, rules):
            home = next(iter(found.values())).folder.resolve().parent
            if entry.status == "failed" and home in unmentioned:
                entry = replace(entry, notes=(unmentioned.pop(home),))
            yield entry
    for home, cause in unmentioned.items():
        yield BoardEntry(home.parent.name, home.name, None, "failed", (cause,))


def variant_entries(
    runs: Sequence[store.Run], named: set[Path], rules: Rules
) -> Iterator[BoardEntry]:
    """Only seeds that have every fold are pooled. A fold asked for by name stands alone."""
    first = runs[0].record
    row = store.Row(first.dataset, first.recipe)
    whole = [run for folds in by_seed(runs) if has_every_fold(folds) for run in folds]
    if whole:
        entry = from_row(replace(row, runs=tuple(whole)), rules)
        left_out = len(runs) - len(whole)
        notes = (f"left out {left_out} runs of seeds that lack some folds.",) if left_out else ()
        yield replace(entry, notes=entry.notes + notes)
    elif all(run.folder in named for run in runs):
        for fold in sorted({run.record.fold for run in runs}):
            protocol = f"{first.protocol} fold {fold} alone"
            alone = tuple(
                replace(run, record=replace(run.record, protocol=protocol, folds=1))
                for run in runs
                if run.record.fold == fold
            )
            yield from_row(replace(row, runs=alone), rules)
    else:
        done = max(map(len, by_seed(runs)))
        cause = f"only {done} of {first.folds} folds are finished with one version of the "
        cause += "code, data and libraries. Run its sweep again."
        yield from_row(replace(row, runs=tuple(runs), failed=cause), rules)


def from_applied(folder: Path, rules: Rules) -> BoardEntry | None:
    """What `apply` wrote. None if its predictions were edited, and so are anyone's file now."""
    path = folder / store.PREDICTIONS
    try:
        applied = store.Applied(**json.loads((folder / store.APPLIED).read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{folder / store.APPLIED} is damaged. Run `apply` again.") from error
    if not path.is_file() or file_key(path) != applied.predictions:
        return None
    scores, cohort = (
        read_saved(path, ["id", "logit"])[["id", "logit"]],
        Cohort.read(folder / store.COHORT),
    )
    cases = read_saved(folder / store.SPLIT, ["id", "part", "label", "group"]).merge(
        scores, on="id"
    )
    cases = cohort.join(cases).assign(fold=0, cut=applied.logit_threshold, rule=applied.rule)
    require_level(rules.level, names_lesions(cases), applied.marks)
    return BoardEntry(
        applied.dataset,
        applied.recipe,
        assemble(applied.recipe, [[cases]], rules),
        rules=rules,
        cohort=cohort,
        folds=[cases],
        notes=tuple(applied.notes),
        protocol="external validation",
        budget=applied.budget,
        view=applied.view,
        marks=tuple(applied.marks),
        key=applied.predictions,
        uses_mask=applied.uses_mask,
        recipe=applied.recipe,
        control=control_name(applied.recipe),
    )


def from_file(path: Path, rules: Rules) -> BoardEntry:
    from benchmark.scoring.foreign import read_file

    table = read_file(path)
    marks = () if "patient" in table else (PATIENTS_UNKNOWN,)
    require_level(rules.level, names_lesions(table), marks)
    seeds = [[fold for _, fold in own.groupby("fold")] for _, own in table.groupby("replicate")]
    predictions = replace(assemble(str(path), seeds, rules), name=path.stem)
    unlabelled = table["id"][(table["part"] == "test") & table["label"].isna()].nunique()
    return BoardEntry(
        "predictions",
        path.stem,
        predictions,
        notes=(f"left out {unlabelled:,} test cases without a label.",) if unlabelled else (),
        marks=marks,
        rules=rules,
        key=file_key(path),
        recipe=path.stem,
        control=control_name(path.stem),
    )


def shortest_name(path: Path, files: Sequence[Path]) -> str:
    """The file's name under as few of its folders as tell it from the others."""
    parts, every = path.resolve().parts[1:], [file.resolve().parts for file in files]
    depths = range(2, len(parts))
    unique = (n for n in depths if sum(other[-n:] == parts[-n:] for other in every) == 1)
    return str(Path(*parts[-next(unique, len(parts)) :]))


def tell_apart(entries: Sequence[BoardEntry], files: Sequence[Path]) -> list[BoardEntry]:
    """Rename entries that would share a name: runs by budget or key, files by their path."""
    runs, foreign = entries[: len(entries) - len(files)], entries[len(entries) - len(files) :]
    names = []
    for entry in runs:
        twins = [
            other.budget
            for other in runs
            if (other.dataset, other.protocol, other.trained_on, other.name)
            == (entry.dataset, entry.protocol, entry.trained_on, entry.name)
        ]
        telling = entry.budget if twins.count(entry.budget) == 1 else entry.key[:8]
        names.append(entry.name if len(twins) == 1 else f"{entry.name} ({telling})")
    taken = Counter([*names, *(entry.name for entry in foreign)])
    for path in files:
        names.append(path.stem if taken[path.stem] == 1 else shortest_name(path, files))
    return [replace(entry, name=name) for entry, name in zip(entries, names, strict=True)]
