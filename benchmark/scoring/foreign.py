"""Anyone's predictions: id, label, logit or probability; and optional columns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from datamodules.readers import values
from datamodules.readers.sheets import Sheet, read_sheet
from datamodules.sources.columns import OTHER_NAMES
from datamodules.sources.table import PART_NAMES
from datamodules.splits import SUBGROUP
from datamodules.utils.errors import InputError, refuse

# Probabilities of exactly 0 and 1 get finite logits beyond those of any other probability.
LOGIT_RANGE = (-750, 40)


def optional(sheet: Sheet, role: str) -> list[str] | None:
    """A column under any of its usual names; an empty one counts as absent."""
    titles = filter(sheet.has, (role, *OTHER_NAMES.get(role, ())))
    return next(filter(any, map(sheet.column, titles)), None)


def read_logits(sheet: Sheet, problems: list[str]) -> np.ndarray:
    name = next((name for name in ("logit", "probability") if optional(sheet, name)), None)
    if name is None:
        raise InputError(
            f"{sheet.path} has no scores. Name their column 'logit' or 'probability'; "
            f"its columns are {sheet.header[:20]}."
        )
    scores = np.array(values.numbers(sheet, name, problems), float)
    for number, cell, score in zip(sheet.numbers, sheet.column(name), scores, strict=True):
        if values.is_missing(cell) or np.isinf(score):
            problems.append(f"row {number}: {name} is {cell!r}. Give every case a finite score")
        elif name == "probability" and (score < 0 or score > 1):
            problems.append(
                f"row {number}: probability is {cell}. Scale it to 0..1, or name the column logit"
            )
    return scores if name == "logit" else logit(scores).clip(*LOGIT_RANGE)


def read_classes(
    cells: list[str], column: str, rows: Sequence[int], problems: list[str]
) -> np.ndarray:
    meanings = values.label_meanings(cells, (), ())
    labels = [meanings.get(values.label_key(cell)) for cell in cells]
    problems += [
        f"row {number}: the {column} is {cell!r}. Write 1 for positive and 0 for negative"
        for number, cell, label in zip(rows, cells, labels, strict=True)
        if label is None and not values.is_missing(cell)
    ]
    return np.array(labels, float)


def read_file(path: Path) -> pd.DataFrame:
    """The file's rows as `decide` takes them. `patient` is absent if the file names none."""
    sheet = read_sheet(path, ["id", "label"])
    if not sheet.rows and not sheet.problems:
        raise InputError(f"{path} has a header and no rows. Save the predictions under it.")
    problems = list(sheet.problems)
    table = pd.DataFrame(
        {
            "id": sheet.column("id"),
            "label": read_classes(sheet.column("label"), "label", sheet.numbers, problems),
            "logit": read_logits(sheet, problems),
            "part": optional(sheet, "part") or "test",
            "fold": optional(sheet, "fold") or "0",
            "replicate": optional(sheet, "replicate") or "0",
        },
        index=sheet.numbers,
    )
    if patients := optional(sheet, "patient"):
        table["patient"] = patients
    if lesions := optional(sheet, "lesion"):
        owners = patients or [""] * len(lesions)
        table["lesion"] = [
            f"{p}/{one}" if one else None for p, one in zip(owners, lesions, strict=True)
        ]
    if decisions := optional(sheet, "decision"):
        table["decision"] = read_classes(decisions, "decision", sheet.numbers, problems)
    for title in sheet.header:
        if title.casefold().startswith(SUBGROUP):
            column = pd.Series(values.categories(sheet.column(title)), sheet.numbers)
            table[SUBGROUP + title[len(SUBGROUP) :].strip()] = column.mask(column == "")

    parts = table["part"].str.casefold().map(PART_NAMES | {"unused": "unused"})
    repeated = table.duplicated(["id", "replicate", "fold"])
    repeated |= (parts == "test") & table.assign(part=parts).duplicated(["id", "replicate", "part"])
    faults = {
        "its part is unknown. Write train, val or test": parts.isna(),
        "its id is in an earlier row too. Keep one prediction per case": repeated,
    } | {
        f"its {name} is empty. Fill it in": table[name] == ""
        for name in ("id", "patient", "fold", "replicate")
        if name in table
    }
    if "decision" in table:
        faults["its decision is empty. Fill it in"] = table["decision"].isna() & (parts == "test")
    problems += [
        f"row {row}: {fault}" for fault, rows in faults.items() for row in table.index[rows]
    ]
    if problems:
        raise refuse(str(path), problems)
    if table["fold"].str.isdecimal().all():
        table["fold"] = table["fold"].map(int)
    return table.assign(part=parts, group=_groups(table, optional(sheet, "copy_group")))


def _groups(table: pd.DataFrame, copy_groups: list[str] | None) -> pd.Series:
    """What intervals resample: the patient, else the copies of an image, else the lesion."""
    if "patient" in table:
        return table["patient"]
    own = table.get("lesion", table["id"]).fillna(table["id"])
    named = pd.Series(copy_groups or "", table.index)
    return own.where(named == "", "copies of " + named)
