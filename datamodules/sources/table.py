"""A user's own table: one row per case."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from datamodules.manifest import PATIENTS_UNKNOWN, TASKS, UNNAMED_CLASSES, Entry, Exclusion, Listing
from datamodules.readers import values
from datamodules.readers.cases import Box
from datamodules.readers.files import Files
from datamodules.readers.sheets import Sheet, plain, read_sheet
from datamodules.sources.cards import AS_LIST, NOTHING, MaskOptions, Names
from datamodules.sources.cohort import select
from datamodules.sources.columns import Role, cells_of, find_titles, sources_of
from datamodules.sources.paths import local_path, local_paths
from datamodules.utils.errors import InputError

GEOMETRY = ("x", "y", "z", "width", "height", "x_mm", "y_mm", "z_mm", "pixel_mm")
# By the positive class's name.
IMPLIED_TASKS = {"malignant": "malignancy", "nodule": "nodule present"}
NO_NAME = re.compile(r"[\d\W]+|.|true|false|yes|no", re.IGNORECASE)
PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class LabelOptions(MaskOptions):
    positive: Names = ()
    negative: Names = ()
    # These and a table's others with `exclude=True` change no prediction, so they are in no key.
    task: str = Field("", exclude=True)


class TableOptions(LabelOptions):
    sheet: str | None = None
    columns: dict[Role, str] = Field(default_factory=dict)
    covariates: Names = ()
    subgroups: Names = ()
    cuts: dict[str, Annotated[tuple[float, ...], AS_LIST]] = Field({}, exclude=True)
    comparators: dict[str, Names] = Field({}, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _subgroups_with_cuts(cls, card: dict[str, Any]) -> dict[str, Any]:
        """`subgroups` may be a map from each column to its cut points, or to nothing."""
        if not isinstance(subgroups := card.get("subgroups"), dict):
            return card
        cuts = {
            name: points for name, points in subgroups.items() if points and points not in NOTHING
        }
        return card | {"subgroups": list(subgroups), "cuts": cuts}

    @field_validator("comparators")
    @classmethod
    def _scales(cls, given: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        scales = {name: () if levels == ("numeric",) else levels for name, levels in given.items()}
        for name, levels in scales.items():
            if levels and (
                len(levels) < 2 or len(set(map(values.label_key, levels))) < len(levels)
            ):
                raise ValueError(f"give {name} as numeric, or as its levels from lowest to highest")
        return scales


def read_table(path: Path, options: TableOptions, labelled: bool) -> Listing:
    named = {str(role): title for role, title in options.columns.items()}
    roles = ("image", "label")[: 1 + labelled]
    required = [name for role in roles for name in sources_of(named.get(role, role))]
    whole = read_sheet(path, required, options.sheet, takes_card=True)
    titles = find_titles(whole, named)
    _require_honest_covariates(path, options, titles)
    images = cells_of(whole, titles["image"])
    ids = cells_of(whole, titles["id"]) if "id" in titles else _default_ids(images)

    def column(name: str) -> list[str]:
        """By its role, or else by its title."""
        return ids if plain(name) == "id" else cells_of(whole, titles.get(name.casefold(), name))

    cohort = select(options.exclude, ids, column)
    kept, unlisted = cohort.kept, []
    if "missing_files" in options.drop:
        unlisted = [ids[row] or f"row {whole.numbers[row]}" for row in kept if not images[row]]
        kept = [row for row in kept if images[row]]
    listing = _listing(whole.only(kept), titles, [ids[row] for row in kept], options, labelled)
    excluded = cohort.excluded + Exclusion.of("their row names no image", unlisted)
    return replace(listing, excluded=excluded, notes=cohort.notes)


def _listing(
    sheet: Sheet, titles: dict[str, str], ids: Sequence[str], options: TableOptions, labelled: bool
) -> Listing:
    problems = list(sheet.problems)
    text = {role: cells_of(sheet, title) for role, title in titles.items() if role not in GEOMETRY}
    geometry = {
        role: values.numbers(sheet, titles[role], problems) for role in GEOMETRY if role in titles
    }
    covariates = {name: values.covariate(sheet, name, problems) for name in options.covariates}
    scores = {
        n: values.ranks(sheet, n, levels, problems) for n, levels in options.comparators.items()
    }
    metadata = _metadata(sheet, titles, options)
    for name in options.cuts:
        values.numbers(sheet, name, problems)
    lesions = _lesions(text, len(ids))
    meanings = meanings_of(text.get("label", []), options, sheet.path)
    has_parts = any(text.get("part", []))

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
            origin = _files(cells, place, sheet.path.parent, options.mask_label)
        except InputError as error:
            faults.append(str(error))
            image = ""
        problems += [f"row {number}: {fault}" for fault in faults]
        if not image:
            continue
        entries.append(
            Entry(
                id=ids[index] or f"row {number}",
                patient=cells.get("patient") or lesions[index] or image,
                label=label,
                origin=origin,
                where=f"row {number}",
                part=part,
                covariates={name: column[index] for name, column in covariates.items()},
                metadata={name: column[index] for name, column in metadata.items()},
                comparators={name: column[index] for name, column in scores.items()},
                lesion=lesions[index],
            )
        )
    return Listing(
        entries=entries,
        problems=problems,
        covariates=options.covariates,
        subgroups=options.subgroups,
        cuts=options.cuts,
        comparators=options.comparators,
        **classes_and_task(text.get("label", []), meanings, options),
        marks=() if "patient" in titles else (PATIENTS_UNKNOWN,),
    )


def _lesions(text: dict[str, list[str]], count: int) -> list[str]:
    """Without patients, a value that most rows share is a kind of lesion or a number, and no id."""
    lesions = ["" if values.is_missing(cell) else cell for cell in text.get("lesion", [""] * count)]
    commonest = max(Counter(filter(None, lesions)).values(), default=0)
    return lesions if "patient" in text or commonest <= count / 4 else [""] * count


def classes_and_task(
    labels: Sequence[str], meanings: dict[str, int], options: LabelOptions
) -> dict[str, Any]:
    """The user's own words for the classes, unless they are only numbers or yes and no."""
    words = sorted(set(values.categories(labels)))
    own = ([word for word in words if meanings.get(values.label_key(word)) == c] for c in (0, 1))
    names = tuple(
        " or ".join(found) if 0 < len(found) <= 3 and not any(map(NO_NAME.fullmatch, found)) else ""
        for found in own
    )
    task = options.task.casefold() or IMPLIED_TASKS.get(names[1].casefold(), "")
    return {"class_names": names if all(names) else TASKS.get(task, UNNAMED_CLASSES), "task": task}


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
        f"the label is {label!r}. Use one of {list(meanings)}, or list it under `positive`, "
        "`negative` or `exclude` in a data card"
    )


def _default_ids(images: Sequence[str]) -> list[str]:
    """The image's path, numbered where an image has several lesions."""
    repeats: Counter[str] = Counter()
    ids = []
    for image in (image.replace("\\", "/") for image in images):
        repeats[image] += 1
        ids.append(image if repeats[image] == 1 else f"{image}#{repeats[image]}")
    return ids


def _require_honest_covariates(path: Path, options: TableOptions, titles: dict[str, str]) -> None:
    covariates = set(map(plain, options.covariates))
    if covariates.intersection(map(plain, sources_of(titles.get("label", "label")))):
        raise InputError(f"{path}: the label cannot be a covariate. Take it out of `covariates`.")
    for name in options.comparators:
        if plain(name) in covariates:
            raise InputError(
                f"{path}: {name} is a comparator, which no model may see. Take it out of "
                "`covariates` or `comparators`."
            )


def _metadata(sheet: Sheet, titles: dict[str, str], options: TableOptions) -> dict[str, list[str]]:
    """The subgroups, and every other column without a role."""
    in_roles = (name for title in titles.values() for name in sources_of(title))
    claimed = set(map(plain, [*in_roles, *options.subgroups, *options.comparators]))
    counts = Counter(map(plain, sheet.header))
    others = [t for t in sheet.header if t and counts[plain(t)] == 1 and plain(t) not in claimed]
    return {name: values.categories(sheet.column(name)) for name in [*options.subgroups, *others]}


def _files(
    cells: dict[str, str], place: dict[str, float], folder: Path, mask_labels: tuple[str, ...]
) -> Files:
    def together(*roles: str) -> tuple[float, ...]:
        given = tuple(place[role] for role in roles if role in place)
        if 0 < len(given) < len(roles):
            raise InputError(f"give all of {', '.join(roles)}, or none")
        return given

    masks, second_masks = (
        () if values.is_missing(cell) else local_paths(cell, folder)
        for cell in (cells.get("mask", ""), cells.get("mask2", ""))
    )
    corner, in_mm = together("x", "y"), together("x_mm", "y_mm", "z_mm")
    box = together("x", "y", "width", "height") if together("width", "height") else ()
    if any(box) and min(box[2:]) <= 0:
        raise InputError("the box has no area. Give it a width and a height above 0")
    in_fractions = any(box) and max(box) <= 1 and any(value % 1 for value in box)
    if in_fractions or (corner and not box and all(0 < value < 1 for value in corner)):
        raise InputError(
            "x, y, width and height look like fractions of the picture. Give them in pixels"
        )
    if place.get("pixel_mm", 1) <= 0:
        raise InputError("pixel_mm is not above 0. Leave it empty where it is unknown")
    if not values.is_missing(own_label := cells.get("mask_label", "")):
        mask_labels = (own_label,)
    return Files(
        local_path(cells["image"], folder),
        masks,
        second_masks,
        boxes=(Box(*box),) if any(box) else (),  # all zeros is the usual way to write "no box"
        point=(corner[0], corner[1]) if corner and not box else None,
        slice=place.get("z"),
        point_mm=(in_mm[0], in_mm[1], in_mm[2]) if in_mm else None,
        pixel_mm=place.get("pixel_mm"),
        mask_labels=mask_labels,
    )
