"""A user's own table: one row per case."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Listing
from datamodules.readers import values
from datamodules.readers.cases import Box
from datamodules.readers.files import Files
from datamodules.readers.sheets import Sheet, plain, read_sheet
from datamodules.sources.cards import Names, Options
from datamodules.sources.paths import local_path
from datamodules.utils.errors import InputError

Role = Literal[
    "image", "label", "id", "patient", "mask", "mask2", "part",
    "x", "y", "z", "width", "height", "x_mm", "y_mm", "z_mm",
]  # fmt: skip
# Overlooking either column would let a patient, or a test case, into training.
OTHER_NAMES = {
    "patient": (
        *(f"patient {word}" for word in ("id", "no", "number", "code", "name")),
        *("subject", "subject id", "mrn", "pid"),
    ),
    "part": ("split",),
}
GEOMETRY = ("x", "y", "z", "width", "height", "x_mm", "y_mm", "z_mm")
PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class LabelOptions(Options):
    positive: Names = ()
    negative: Names = ()


class TableOptions(LabelOptions):
    sheet: str | None = None
    columns: dict[Role, str] = Field(default_factory=dict)
    covariates: Names = ()
    subgroups: Names = ()


def read_table(path: Path, options: TableOptions, labelled: bool) -> Listing:
    named = {str(role): title for role, title in options.columns.items()}
    required = [named.get(role, role) for role in ("image", "label")[: 1 + labelled]]
    sheet = read_sheet(path, required, options.sheet, takes_card=True)
    titles = _titles(sheet, named)
    _require_honest_covariates(path, options.covariates, titles)
    problems = list(sheet.problems)
    text = {role: sheet.column(title) for role, title in titles.items() if role not in GEOMETRY}
    geometry = {
        role: values.numbers(sheet, titles[role], problems) for role in GEOMETRY if role in titles
    }
    covariates = {name: values.covariate(sheet, name, problems) for name in options.covariates}
    metadata = _metadata(sheet, titles, options)
    meanings = meanings_of(text.get("label", []), options, path)
    has_parts = any(text.get("part", []))
    repeats: Counter[str] = Counter()

    entries = []
    for index, number in enumerate(sheet.numbers):
        cells = {role: column[index] for role, column in text.items()}
        place = {role: v for role, column in geometry.items() if (v := column[index]) is not None}
        image = cells["image"].replace("\\", "/")
        label = meanings.get(values.label_key(cells.get("label", "")))
        part = PART_NAMES.get(cells.get("part", "").casefold())
        faults = [
            f"{role} is empty. Fill it in"
            for role in ("image", "id", "patient")
            if cells.get(role) == ""
        ]
        if label is None and (labelled or not values.is_missing(cells.get("label", ""))):
            faults.append(unknown_label(cells["label"], meanings))
        if has_parts and not part:
            faults.append(f"part is {cells['part']!r}. Use train, val or test, or rename it")
        try:
            origin = _files(cells, place, path.parent)
        except InputError as error:
            faults.append(str(error))
            image = ""
        problems += [f"row {number}: {fault}" for fault in faults]
        if not image:
            continue
        repeats[image] += 1
        numbered = image if repeats[image] == 1 else f"{image}#{repeats[image]}"
        entries.append(
            Entry(
                id=cells.get("id") or numbered,
                patient=cells.get("patient") or image,
                label=label,
                origin=origin,
                where=f"row {number}",
                part=part,
                covariates={name: column[index] for name, column in covariates.items()},
                metadata={name: column[index] for name, column in metadata.items()},
            )
        )
    return Listing(
        entries=entries,
        problems=problems,
        covariates=options.covariates,
        subgroups=options.subgroups,
        marks=() if "patient" in titles else (PATIENTS_UNKNOWN,),
    )


def meanings_of(labels: Sequence[str], options: LabelOptions, path: Path) -> dict[str, int]:
    meanings = values.label_meanings(labels, options.positive, options.negative)
    found = sorted({values.label_key(label) for label in labels if not values.is_missing(label)})
    known = [meanings.get(label) for label in found]
    if None in known and 1 not in known:
        raise InputError(
            f"{path} has the labels {found[:10]}. Say which of them means disease in a data card, "
            "as `positive: LABEL`."
        )
    return meanings


def unknown_label(label: str, meanings: dict[str, int]) -> str:
    if not label:
        return "the label is empty. Fill it in"
    return (
        f"the label is {label!r}. Use one of {list(meanings)}, or list it under `positive` or "
        "`negative` in a data card"
    )


def _titles(sheet: Sheet, named: dict[str, str]) -> dict[str, str]:
    """The column that plays each role."""
    titles = dict(named)
    taken = set(map(plain, named.values()))
    for role in get_args(Role):
        for title in (role, *OTHER_NAMES.get(role, ())):
            if sheet.has(title) and plain(title) not in taken:
                titles.setdefault(role, title)
    if "x" not in titles and "y" not in titles:  # then they are the picture's or the patient's
        titles = {role: title for role, title in titles.items() if role not in ("width", "height")}
    return titles


def _require_honest_covariates(
    path: Path, covariates: Sequence[str], titles: dict[str, str]
) -> None:
    if plain(titles.get("label", "label")) in map(plain, covariates):
        raise InputError(f"{path}: the label cannot be a covariate. Take it out of `covariates`.")


def _metadata(sheet: Sheet, titles: dict[str, str], options: TableOptions) -> dict[str, list[str]]:
    """The subgroups, and every other column without a role."""
    claimed = set(map(plain, [*titles.values(), *options.subgroups]))
    counts = Counter(map(plain, sheet.header))
    others = [t for t in sheet.header if t and counts[plain(t)] == 1 and plain(t) not in claimed]
    return {name: values.categories(sheet.column(name)) for name in [*options.subgroups, *others]}


def _files(cells: dict[str, str], place: dict[str, float], folder: Path) -> Files:
    def together(*roles: str) -> tuple[float, ...]:
        given = tuple(place[role] for role in roles if role in place)
        if 0 < len(given) < len(roles):
            raise InputError(f"give all of {', '.join(roles)}, or none")
        return given

    mask, second_mask = (
        None if values.is_missing(cell) else local_path(cell, folder)
        for cell in (cells.get("mask", ""), cells.get("mask2", ""))
    )
    corner, in_mm = together("x", "y"), together("x_mm", "y_mm", "z_mm")
    box = together("x", "y", "width", "height") if together("width", "height") else ()
    if any(box) and min(box[2:]) <= 0:
        raise InputError("the box has no area. Give it a width and a height above 0")
    return Files(
        local_path(cells["image"], folder),
        mask,
        second_mask,
        boxes=(Box(*box),) if any(box) else (),  # all zeros is the usual way to write "no box"
        point=(corner[0], corner[1]) if corner and not box else None,
        slice=place.get("z"),
        point_mm=(in_mm[0], in_mm[1], in_mm[2]) if in_mm else None,
    )
