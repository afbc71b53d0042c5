"""Which of a table's columns plays each role. A role may be a template over several columns."""

import re
from collections.abc import Mapping
from typing import Literal, get_args

from datamodules.readers.sheets import Sheet, plain

Role = Literal[
    "image", "label", "id", "patient", "mask", "mask2", "mask_label", "part", "lesion",
    "x", "y", "z", "width", "height", "x_mm", "y_mm", "z_mm", "pixel_mm",
]  # fmt: skip
# Overlooking one of these columns would let a patient, a lesion or a test case into training.
OTHER_NAMES = {
    "patient": (
        *(f"patient {word}" for word in ("id", "no", "number", "code", "name")),
        *("subject", "subject id", "mrn", "pid"),
    ),
    "part": ("split",),
    "lesion": ("lesion id",),
}
# It overrides what the files state, so a column's name alone is not enough.
ONLY_BY_CARD = ("pixel_mm",)
# {column}, or {column:03} to restore the zeros that a spreadsheet took off.
FIELD = re.compile(r"\{([^{}]+?)(?::0(\d{1,2})d?)?\}")


def sources_of(title: str) -> list[str]:
    """The columns that a title or a template reads."""
    return [name for name, _ in FIELD.findall(title)] or [title]


def find_titles(sheet: Sheet, named: Mapping[str, str]) -> dict[str, str]:
    """The title or template of each role that the table has."""
    titles = dict(named)
    taken = {plain(title) for title in named.values() if not FIELD.search(title)}
    for role in get_args(Role):
        for title in (role, *OTHER_NAMES.get(role, ())):
            if sheet.has(title) and plain(title) not in taken and role not in ONLY_BY_CARD:
                titles.setdefault(role, title)
    if "x" not in titles and "y" not in titles:  # then they are the picture's or the patient's
        titles = {role: title for role, title in titles.items() if role not in ("width", "height")}
    return titles


def cells_of(sheet: Sheet, title: str) -> list[str]:
    """A column, or a template filled in for each row. It is empty where all its columns are."""
    if not FIELD.search(title):
        return sheet.column(title)
    names = sources_of(title)

    def filled(cells: dict[str, str]) -> str:
        return FIELD.sub(lambda field: _padded(cells[field[1]], field[2]), title)

    rows = sheet.records(*names)
    return [filled(dict(zip(names, row, strict=True))) if any(row) else "" for row in rows]


def _padded(cell: str, digits: str | None) -> str:
    return re.sub(r"[.,]0+$", "", cell).zfill(int(digits)) if digits else cell
