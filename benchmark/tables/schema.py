"""A table's YAML file, read over the paper.yaml beside it. docs/rerunning.md has the format."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from benchmark.config import recipes
from benchmark.scoring.predictions import Estimator
from benchmark.tables.measures import OMNIBUS, SCORES, Column
from benchmark.tables.printed import Printed
from benchmark.tables.studies import STUDIES
from datamodules import sources
from datamodules.utils.errors import InputError
from datamodules.utils.files import YamlLoader, parse_yaml
from models.components.study import Study

SHIPPED = recipes.SHIPPED / "tables"
DEFAULTS = "paper.yaml"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _RowFile(_Strict):
    recipe: str = ""
    set: dict[str, Any] = {}
    options: dict[str, Any] = {}
    against: str = ""
    of: Literal["all", "train", "val", "test", "annotated", "excluded"] = "all"
    columns: list[str] = []
    printed: str = ""
    recovered: list[str] = []


class Tested(_Strict):
    """The paper's test set: both classes' sizes, or only their sum."""

    positives: int = Field(0, ge=0)
    negatives: int = Field(0, ge=0)
    cases: int = Field(0, ge=0)
    subset: str = ""


class Claim(_Strict):
    """`row` beats each row of `over` in the measure. Without any, it reaches its printed value."""

    row: str
    measure: str
    over: list[str] = []


class Declared(_Strict):
    paper: str = ""
    title: str
    study: str | None = None
    recipe: str
    data: str
    private: bool = False
    options: dict[str, Any] = {}
    cases: int = Field(1000, gt=0)
    set: dict[str, Any] = {}
    threshold: Literal["youden"] | float = 0.5
    truncated: bool = False
    tested: Tested | None = None
    estimator: Estimator | None = None
    published_split: bool = False
    recovered: list[str] = []
    claims: list[Claim] | None = None
    finding: str = ""
    against: str = ""
    columns: list[str] = Field(min_length=1)
    rows: dict[str, _RowFile] = Field(min_length=1)
    controls: dict[str, _RowFile] = {}
    listings: list[str] = []
    notes: list[str] = []


@dataclass(frozen=True)
class TableRow:
    """A row with what it inherits from its table. `printed` is None where not available."""

    name: str
    recipe: str
    overrides: dict[str, Any]
    # Options of the paper's own data set, beyond the table's.
    options: dict[str, Any]
    against: str
    of: str
    is_control: bool
    printed: dict[Column, Printed | None] = field(default_factory=dict)
    # The columns whose printed values a setting was worked out from.
    recovered: tuple[Column, ...] = ()


@dataclass(frozen=True, eq=False)
class PaperTable:
    name: str
    files: list[Path]
    declared: Declared
    rows: list[TableRow]
    controls: list[TableRow]
    claims: list[Claim]

    @property
    def heading(self) -> str:
        return f"{self.name}: {self.declared.title}"

    @property
    def needs_data(self) -> bool:
        return self.study is None or self.study.needs_data

    @property
    def study(self) -> Study | None:
        return STUDIES[self.declared.study] if self.declared.study else None

    @property
    def reads(self) -> tuple[str, ...]:
        """The beginnings of the config's keys that can change its values. Training reads all."""
        return self.study.reads if self.study else ("",)


class _Loader(YamlLoader):
    """Keeps names and printed values as typed, since 0.90 says more than 0.9."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, value in node.value:
            key.tag = self.DEFAULT_SCALAR_TAG
            if key.value == "printed" and isinstance(value, yaml.ScalarNode):
                value.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


def shipped() -> list[str]:
    """Every PAPER/TABLE, a paper's numbered tables first."""

    def order(path: Path) -> tuple[str, float, str]:
        number = re.fullmatch(r"table(\d+)", path.stem)
        return path.parent.name, int(number[1]) if number else float("inf"), path.stem

    paths = sorted((path for path in SHIPPED.glob("*/*.yaml") if path.name != DEFAULTS), key=order)
    return [f"{path.parent.name}/{path.stem}" for path in paths]


def find(wanted: str) -> list[PaperTable]:
    """A shipped table, all of a paper's, or a YAML file."""
    names = shipped()
    if found := [name for name in names if wanted.rstrip("/") in (name, name.partition("/")[0])]:
        return [load(SHIPPED / f"{name}.yaml") for name in found]
    for path in (Path(wanted), SHIPPED.parent.parent / wanted):
        if path.is_file():
            return [load(path.absolute())]
    papers = {name.partition("/")[0] for name in names}
    close = difflib.get_close_matches(wanted, [*names, *papers], n=1)
    raise InputError(
        f"There is no table {wanted!r}. "
        + (f"Did you mean {close[0]}? " if close else "")
        + "`nodulebench table` lists them."
    )


def load(path: Path) -> PaperTable:
    files = [file for file in (path.with_name(DEFAULTS), path) if file.is_file()]
    merged: dict[str, Any] = {}
    for content in map(_read, files):
        if all(isinstance(part.get("set"), dict) for part in (merged, content)):
            content["set"] = merged["set"] | content["set"]
        if content.get("study"):
            merged.pop("controls", None)  # a paper's controls are trained
        merged |= content
    try:
        declared = Declared.model_validate(merged)
        sources.dataset(declared.data)
        if not (declared.threshold == "youden" or 0 < declared.threshold < 1):
            raise ValueError("threshold must be youden, or between 0 and 1")
        if declared.study and declared.study not in STUDIES:
            raise ValueError(f"study must be one of {', '.join(STUDIES)}")
        if both := declared.rows.keys() & declared.controls.keys():
            raise ValueError(f"{both.pop()} is both a row and a control")
        rows, controls = (
            [_row(name, declared, path.parent) for name in group]
            for group in (declared.rows, declared.controls)
        )
        claims = _claims(declared, {row.name: row for row in rows})
    except ValidationError as error:
        faults = (f"{' > '.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}. See docs/rerunning.md.") from error
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from error
    return PaperTable(f"{path.parent.name}/{path.stem}", files, declared, rows, controls, claims)


def _claims(table: Declared, rows: dict[str, TableRow]) -> list[Claim]:
    """Unless they are declared: a row beats those tested against it, or reaches its first score."""
    if table.claims is None:
        scores = (Column.parse(name).measure for name in table.columns)
        if not (measure := next((name for name in scores if name in SCORES), "")):
            return []
        return [
            Claim(row=row.against or name, measure=measure, over=[name] if row.against else [])
            for name, row in rows.items()
            if name != row.against and (row.against or row.printed.get(Column(measure)))
        ]
    for claim in table.claims:
        if unknown := {claim.row, *claim.over} - rows.keys():
            raise ValueError(f"a claim names {unknown.pop()}, which is no row")
        if not (claim.over or rows[claim.row].printed.get(Column.parse(claim.measure))):
            raise ValueError(f"a claim needs `over`, or a printed {claim.measure} of {claim.row}")
        Column.parse(claim.measure)
    return table.claims


def _read(path: Path) -> dict[str, Any]:
    content = parse_yaml(path.read_bytes(), path, _Loader)
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a table: it has no keys. See docs/rerunning.md.")
    return content


def _row(name: str, table: Declared, folder: Path) -> TableRow:
    is_control = name in table.controls
    own = table.controls[name] if is_control else table.rows[name]
    against = "" if is_control else own.against or table.against
    try:
        if against and against not in table.rows:
            raise ValueError(f"`against` names no row. Use one of {', '.join(table.rows)}")
        printed = {} if is_control else _cells(own.columns or table.columns, own.printed)
        if not against and any(one.is_paired or one.measure in OMNIBUS for one in printed):
            raise ValueError("a gap or a test needs `against`, the row to compare with")
        recovered = tuple(map(Column.parse, [*table.recovered, *own.recovered]))
    except ValueError as error:
        raise ValueError(f"row {name}: {error}") from error
    if name == against:
        printed = {column: value for column, value in printed.items() if not column.is_paired}
    recipe = own.recipe or table.recipe
    if recipe not in recipes.names():
        recipe = str(folder / recipe) if (folder / recipe).is_file() else recipe
    # A control with a recipe of its own shares the table's data and split, not its model.
    shared = {
        key: value
        for key, value in table.set.items()
        if not (is_control and own.recipe and key.startswith("model."))
    }
    return TableRow(
        name, recipe, shared | own.set, own.options, against, own.of, is_control, printed, recovered
    )


def _cells(columns: list[str], printed: str) -> dict[Column, Printed | None]:
    """Columns beyond the last printed value are not available."""
    values = [Printed.parse(" ".join(text.split())) for text in printed.split("|") if printed]
    if len(values) > len(columns):
        raise ValueError(f"it has {len(values)} printed values for {len(columns)} columns")
    return dict(zip(map(Column.parse, columns), [*values, *[None] * len(columns)], strict=False))
