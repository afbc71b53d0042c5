"""Why a line cannot be read as a reproduction, from its own config and data."""

from collections.abc import Iterator
from typing import Any

from benchmark.config import departures, recipes
from benchmark.config.budget import budget_of, with_defaults
from benchmark.config.compose import split_of
from benchmark.config.departures import differences
from benchmark.config.effects import is_among
from benchmark.report.document import without_folders
from benchmark.tables.plan import Line
from benchmark.tables.settings import open_keys
from datamodules import sources
from datamodules.manifest import PARTIAL, SIMULATED

# Another seed or machine is still the paper's method.
HARMLESS = ("data.split.seed", "predict_train", "intensity_groups", "trainer.deterministic")
MARKS = {SIMULATED: "simulated images", PARTIAL: "a partial copy"}
# The paper may leave these open, but less of one is a shortened run.
EFFORT = (".epochs", ".image_size", ".trials")


def obstacles(line: Line) -> list[str]:
    return [*_of_data(line), *_of_settings(line)]


def other_readings(line: Line) -> dict[str, Any]:
    """Changed settings that the paper leaves open. The line is still the paper's method."""
    changed, papers = _changed(line), with_defaults(line.papers_config)
    keys = open_keys(line) if changed else ()
    return {
        key: value
        for key, value in changed.items()
        if is_among(key, keys) and _keeps_method(key, value, recipes.get(papers, key))
    }


def budget_name(line: Line) -> str:
    """Of the budget alone: a row's own size or epochs are part of the paper's table."""
    return departures.budget_name({"budget": line.config.get("budget", {})})


def listed(settings: dict[str, Any]) -> str:
    return without_folders(", ".join(f"{key}={value}" for key, value in settings.items()))


def _keeps_method(key: str, value: Any, papers: Any) -> bool:
    if key.endswith(EFFORT):
        return isinstance(value, int) and value >= papers
    if key == "model.backbone":  # only the weights' tag is open
        return str(value).partition(".")[0] == papers.partition(".")[0]
    if key == "data.augment":  # only the strengths are
        ours, theirs = ({one.get("transform") for one in given or ()} for given in (value, papers))
        return ours >= theirs
    return True


def _changed(line: Line) -> dict[str, Any]:
    ran, papers = vars(budget_of(line.config)), vars(budget_of(line.papers_config))
    changed = differences(line.config, line.papers_config)
    changed |= {
        f"budget.{name}": ran[name] for name in ran if name != "name" and ran[name] != papers[name]
    }
    changed = {k: v for k, v in changed.items() if k.startswith(line.table.reads)}
    changed |= {f"data.options.{name}": value for name, value in _other_options(line).items()}
    return {key: value for key, value in changed.items() if key not in HARMLESS}


def _other_options(line: Line) -> dict[str, Any]:
    """A card can set them too, so those in force are the manifest's."""
    name, papers = line.table.declared.data, recipes.get(line.papers_config, "data.options", {})
    if line.planned:
        if line.planned.manifest.source != name:
            return {}
        ours = line.planned.manifest.options
        papers = sources.dataset(name).options(**papers).model_dump(mode="json")
    else:
        is_read = "data.options".startswith(line.table.reads)
        ours = (is_read and recipes.get(line.config, "data.options")) or {}
    return {key: value for key, value in ours.items() if value != papers.get(key)}


def _of_data(line: Line) -> Iterator[str]:
    declared = line.table.declared
    if declared.private:
        yield "the paper's data is private"
    if line.planned:
        manifest = line.planned.manifest
        if manifest.source != declared.data:
            yield f"other data ({manifest.name}, not {declared.data})"
        yield from (words for mark, words in MARKS.items() if mark in manifest.marks)


def _of_settings(line: Line) -> Iterator[str]:
    open_ = other_readings(line)
    changed = {key: value for key, value in _changed(line).items() if key not in open_}

    def take(prefix: str) -> dict[str, Any]:
        return {key: changed.pop(key) for key in list(changed) if key.startswith(prefix)}

    if caps := take("budget."):
        name = budget_name(line)
        yield f"a smaller budget, {listed(caps) if name.startswith('paper') else name}"
    if options := take("data.options."):
        yield f"other data options ({listed(options)})"
    ours, papers = (split_of(one).name for one in (line.config, line.papers_config))
    if ours != papers and take("data.split."):
        yield f"another protocol ({ours}, not {papers})"
    if changed:
        yield f"changed settings ({listed(changed)})"
