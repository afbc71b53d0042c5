"""The settings that a paper leaves open, read from the comments where each is defined."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from benchmark.config import recipes
from benchmark.tables.plan import Line
from datamodules.utils.files import read_text

COMMENT = re.compile(r"(?P<code>.*?)#\s*(?P<basis>recovered|chosen)(:\s*(?P<why>.*))?")


@dataclass(frozen=True)
class Setting:
    basis: str
    # Empty where the comment stands on a line of its own.
    key: str
    text: str


def open_settings(lines: Sequence[Line]) -> list[Setting]:
    """Those of one table's files and of its rows' recipes, as far as the table depends on them."""
    table = lines[0].table
    used = dict.fromkeys(recipes.find(line.row.recipe) for line in lines if line.is_judged)
    inherited = [
        one for path in used for one in _commented(path) if one.key not in table.declared.set
    ]
    inherited += [one for path in table.files[:-1] for one in _commented(path)]
    relevant = [one for one in inherited if one.key.startswith(table.reads)]
    every = dict.fromkeys([*_commented(table.files[-1]), *relevant])
    return sorted(every, key=lambda setting: setting.basis != "recovered")


def open_keys(line: Line) -> tuple[str, ...]:
    """The settings of a line that its paper leaves open, and that do not define its row."""
    table, row = line.table, line.row
    in_recipe = (one.key for one in _commented(recipes.find(row.recipe)))
    in_table = [one.key for path in table.files for one in _commented(path)]
    keys = [key for key in in_recipe if key and key not in row.overrides]
    keys += [key for key in in_table if key in table.declared.set]
    return (*keys, *(f"data.{key}" for key in in_table if key.startswith("options.")))


@cache
def _commented(path: Path) -> list[Setting]:
    text = read_text(path)
    keys = dict(reversed(list(_keys(yaml.compose(text, yaml.SafeLoader), ""))))
    settings = []
    for number, line in enumerate(text.splitlines()):
        if found := COMMENT.fullmatch(line.rstrip()):
            key, value = keys.get(number, ""), found["code"].partition(":")[2].strip()
            words = f"{key} = {value}" if value else key
            if found["why"]:
                words += f" ({found['why']})"
            settings.append(Setting(found["basis"], key, words if key else found["why"] or ""))
    return settings


def _keys(node: yaml.Node | None, prefix: str) -> Iterator[tuple[int, str]]:
    """Each key's line, and its name as `--set` would have it."""
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        yield key.start_mark.line, prefix + key.value
        inner = {"init_args": prefix, "set": ""}.get(key.value, f"{prefix}{key.value}.")
        yield from _keys(value, inner)
