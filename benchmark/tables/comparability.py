"""Why a line cannot be read as a reproduction, from its own config and data."""

from collections.abc import Iterator

from benchmark.config import departures, recipes
from benchmark.config.budget import budget_of
from benchmark.config.compose import split_of
from benchmark.config.departures import differences
from benchmark.tables.plan import Line
from datamodules import sources
from datamodules.manifest import PARTIAL, SIMULATED

# Another seed or machine is still the paper's method.
HARMLESS = ("data.split.seed", "predict_train", "intensity_groups", "trainer.deterministic")
MARKS = {SIMULATED: "simulated images", PARTIAL: "a partial copy"}


def obstacles(line: Line) -> list[str]:
    return [*_of_data(line), *_of_settings(line)]


def budget_name(line: Line) -> str:
    """Of the budget alone: a row's own size or epochs are part of the paper's table."""
    return departures.budget_name({"budget": line.config.get("budget", {})})


def _of_data(line: Line) -> Iterator[str]:
    declared = line.table.declared
    if declared.private:
        yield "the paper's data is private"
    if not line.planned:
        return
    manifest = line.planned.manifest
    if manifest.source != declared.data:
        yield f"other data ({manifest.name}, not {declared.data})"
    else:
        options = recipes.get(line.papers_config, "data.options", {})
        papers = sources.dataset(declared.data).options(**options).model_dump(mode="json")
        if changed := {k: v for k, v in manifest.options.items() if v != papers[k]}:
            yield f"other data options ({_listed(changed)})"
    yield from (words for mark, words in MARKS.items() if mark in manifest.marks)


def _of_settings(line: Line) -> Iterator[str]:
    ran, papers = vars(budget_of(line.config)), vars(budget_of(line.papers_config))
    changed = differences(line.config, line.papers_config)
    changed |= {
        f"budget.{name}": ran[name] for name in ran if name != "name" and ran[name] != papers[name]
    }
    options = [recipes.get(one, "data.options") for one in (line.config, line.papers_config)]
    if options[0] != options[1] and not line.planned:  # else the manifest has those in force
        changed |= dict(recipes.flatten(options[0] or {}, "data.options."))
    changed = {
        k: v for k, v in changed.items() if k not in HARMLESS and k.startswith(line.table.reads)
    }
    if caps := {key: changed.pop(key) for key in list(changed) if key.startswith("budget.")}:
        name = budget_name(line)
        yield f"a smaller budget, {_listed(caps) if name.startswith('paper') else name}"
    splits = [split_of(one).name for one in (line.config, line.papers_config)]
    if splits[0] != splits[1] and any(key.startswith("data.split.") for key in changed):
        changed = {key: v for key, v in changed.items() if not key.startswith("data.split.")}
        yield f"another protocol ({splits[0]}, not {splits[1]})"
    if changed:
        yield f"changed settings ({_listed(changed)})"


def _listed(settings: dict[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())
