"""Which lines a command runs: each table's rows and controls, on which data, as which jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchmark.config import recipes
from benchmark.config.budget import takes_setting
from benchmark.config.compose import split_of
from benchmark.config.recipes import Config
from benchmark.sweep.plan import PlannedRow, Request, Sweep, configure, plan
from benchmark.tables.schema import PaperTable, TableRow
from datamodules import sources
from datamodules.readers.sheets import plain
from datamodules.utils.errors import InputError

GROUPED = {"data.split.group": "patient"}


@dataclass(frozen=True, eq=False)
class Line:
    """A row of a table as it will run. `planned` is None where no data was opened."""

    table: PaperTable
    row: TableRow
    config: Config
    # What the config would be in a reproduction.
    papers_config: Config
    planned: PlannedRow | None = None
    # The row again, under the protocol that keeps patients and duplicates together.
    is_regrouped: bool = False

    @property
    def is_judged(self) -> bool:
        return not (self.row.is_control or self.is_regrouped)


@dataclass(frozen=True)
class _Wanted:
    table: PaperTable
    row: TableRow
    request: Request
    has_data: bool

    def with_settings(self, settings: dict[str, Any]) -> "_Wanted":
        every = {**(self.request.settings or {}), **settings}
        return replace(self, request=replace(self.request, settings=every))


def plan_lines(
    tables: Sequence[PaperTable],
    names: Sequence[str],
    data: Sequence[str],
    sweep: Sweep,
    allow_absent: bool = False,
    grouped: bool = True,
) -> list[Line]:
    """With `allow_absent`, a paper's own data set need not be on disk.

    With `grouped`, rows whose split can leak get a second line, under the grouped protocol.
    """
    wanted = []
    given = _match_data(tables, data)
    for table, rows in _choose_rows(tables, names).items():
        source = given.get(table) or table.declared.data
        is_absent = table not in given and not sources.dataset(source).is_in(
            sources.default_folder(source)
        )
        has_data = table.needs_data and not (allow_absent and is_absent)
        is_own = not has_data or sources.parse(source).source == table.declared.data
        for row in rows:
            if is_own or not row.options:
                request = _request(table, row, source, is_own)
                wanted.append(_Wanted(table, row, request, has_data))
            elif _is_named(row, names):
                raise InputError(f"The row {row.name} runs on {table.declared.data} alone.")
    wanted = _share_model_settings(wanted, sweep)
    lines = _plan(wanted, sweep)
    leaky = [one for one, line in zip(wanted, lines, strict=True) if grouped and can_leak(line)]
    regrouped = _plan([one.with_settings(GROUPED) for one in leaky], sweep)
    lines += [replace(line, is_regrouped=True) for line in regrouped]
    return sorted(lines, key=lambda line: tables.index(line.table))


def _request(table: PaperTable, row: TableRow, data: str, with_options: bool) -> Request:
    options = table.declared.options | row.options if with_options else {}
    overrides = row.overrides | ({"data.options": options} if options else {})
    return Request(row.name, row.recipe, data, overrides)


def _plan(wanted: Sequence[_Wanted], sweep: Sweep) -> list[Line]:
    planned = iter(plan([one.request for one in wanted if one.has_data], sweep))
    lines = []
    for one in wanted:
        row = next(planned) if one.has_data else None
        papers = _request(one.table, one.row, one.table.declared.data, with_options=True)
        config = row.config if row else configure(one.request, sweep)
        papers_config = configure(papers, Sweep(sweep.out, "paper"))
        lines.append(Line(one.table, one.row, config, papers_config, row))
    return lines


def _match_data(tables: Sequence[PaperTable], data: Sequence[str]) -> dict[PaperTable, str]:
    """A copy of a table's own data set goes to that table. Other data goes to the rest."""
    own = {table.declared.data for table in tables}
    given: dict[str, str] = {}
    for one in dict.fromkeys(map(sources.absolute, data)):
        source = sources.parse(one).source
        if (other := given.setdefault(source if source in own else "", one)) != one:
            raise InputError(f"A table runs on one data set. Give either {other} or {one}.")
    matched = {table: given.get(table.declared.data) or given.get("") for table in tables}
    if "" in given and given[""] not in matched.values():
        raise InputError(f"Every table has its own data, so none would use {given['']}.")
    return {table: one for table, one in matched.items() if one}


def _is_named(row: TableRow, names: Sequence[str]) -> bool:
    return plain(row.name) in map(plain, names)


def _choose_rows(
    tables: Sequence[PaperTable], names: Sequence[str]
) -> dict[PaperTable, list[TableRow]]:
    """The named rows, and those that they are tested against."""
    every = {table: table.rows + table.controls for table in tables}
    known = {plain(row.name): row.name for rows in every.values() for row in rows}
    for name in names:
        if plain(name) not in known:
            raise InputError(
                f"There is no row {name!r}. The rows are: {'; '.join(known.values())}."
            )
    if not names:
        return every
    chosen = {}
    for table, rows in every.items():
        references = {row.against for row in rows if _is_named(row, names)}
        chosen[table] = [row for row in rows if _is_named(row, names) or row.name in references]
    return chosen


def _share_model_settings(wanted: list[_Wanted], sweep: Sweep) -> list[_Wanted]:
    """`--set model.X` skips the recipes that lack X. If all do, all get it, and refuse a typo."""
    configs = [recipes.read(recipes.find(one.row.recipe)) for one in wanted]
    own: list[dict[str, Any]] = [{} for _ in wanted]
    for key, value in sweep.settings.items():
        takers = [n for n, config in enumerate(configs) if takes_setting(config, key)]
        for taker in takers or range(len(wanted)):
            own[taker][key] = value
    return [one.with_settings(settings) for one, settings in zip(wanted, own, strict=True)]


def can_leak(line: Line) -> bool:
    """Whether the split is by image, and some patient or duplicate has several."""
    if line.table.declared.study or split_of(line.config).group != "image":
        return False
    if not line.planned:
        return True
    manifest = line.planned.manifest
    images = {s.id if manifest.patients_known else s.patient for s in manifest.samples}
    return len({sample.group for sample in manifest.samples}) < len(images)
