"""DATA, as users write it, to a checked Manifest. Each public data set is one module here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from datamodules.manifest import TASKS, Listing, Manifest
from datamodules.manifest.checking import check
from datamodules.readers import formats, sheets
from datamodules.sources import cards
from datamodules.sources.cohort import without_excluded
from datamodules.sources.folder import read_folder
from datamodules.sources.image import ImageOptions, read_image
from datamodules.sources.named import Dataset
from datamodules.sources.paths import local_path
from datamodules.sources.table import LabelOptions, TableOptions, read_table
from datamodules.utils.errors import InputError

NAMES = ("lidc_sim", "lidc", "iqoth", "busbra", "breast_usg", "busi", "luna16", "tn5000", "node21")


@dataclass(frozen=True)
class Location:
    """What a DATA string asks for."""

    name: str
    source: str
    path: Path
    settings: Mapping[str, Any] = field(default_factory=dict)


def dataset(name: str) -> Dataset:
    if name not in NAMES:
        near = get_close_matches(name, NAMES, 1) or NAMES
        raise InputError(f"There is no data set named {name!r}. Use {', '.join(near)}.")
    return import_module(f"{__name__}.{name}").DATASET


def default_folder(name: str) -> Path:
    return Path(os.environ.get("NODULEBENCH_DATA") or "data").expanduser().absolute() / name


def present() -> list[str]:
    """The public data sets that are found in their default folders."""
    sets = map(dataset, NAMES)
    return [one.name for one in sets if one.landmark and one.is_in(default_folder(one.name))]


def absolute(data: str) -> str:
    """The same DATA, usable from any working directory."""
    name, _, folder = data.partition("=")
    if name not in NAMES:
        return str(_typed_path(data))
    if dataset(name).landmark is None:
        return name
    return f"{name}={_typed_path(folder) if folder else default_folder(name)}"


def parse(data: str) -> Location:
    """Which source and files DATA names, without opening any image."""
    name, _, folder = absolute(data).partition("=")
    if name in NAMES:
        return Location(name, name, Path(folder))
    path = _typed_path(data)
    suffix = path.suffix.lower()
    if not data or not path.exists():
        near = get_close_matches(data.partition("=")[0], NAMES, 1) or NAMES
        raise InputError(
            f"{data!r} is neither a data set ({', '.join(near)}) nor a file or folder ({path})."
        )
    if path.is_dir():
        is_public = path.name in NAMES and dataset(path.name).is_in(path)
        return Location(path.name, path.name if is_public else "folder", path)
    if suffix in sheets.SUFFIXES:
        return Location(path.stem, "table", path)
    if suffix in cards.SUFFIXES:
        return _parse_card(path)
    if path.name.lower().endswith(formats.SUFFIXES):
        return Location(path.name.partition(".")[0], "image", path)
    raise InputError(
        f"{path} is not a table, a data card or an image. Save it as .csv, .tsv, .xlsx or .yaml."
    )


def load(data: str, labelled: bool = True, options: Mapping[str, Any] | None = None) -> Manifest:
    """Read and check a data set. `options` are a card's settings, and override the card's own.

    Unless `labelled`, labels may be missing, conflicting, or all of one class.
    """
    location = parse(data)
    settings = {**location.settings, **(options or {})}
    chosen: cards.Options
    if location.source == "table":
        chosen = cards.validate(TableOptions, settings, data)
        listing = read_table(location.path, chosen, labelled)
    elif location.source == "folder":
        chosen = cards.validate(LabelOptions, settings, data)
        listing = read_folder(location.path, chosen, labelled)
    elif location.source == "image":
        chosen = cards.validate(ImageOptions, settings, data)
        listing = read_image(location.path, chosen, labelled)
    else:
        named = dataset(location.source)
        chosen = cards.validate(named.options, settings, data)
        if not named.is_in(location.path):
            raise InputError(
                f"{named.name} is not in {location.path} (no {named.landmark} there). Run "
                f"`nodulebench download {named.name}`, or name your copy as {named.name}=FOLDER."
            )
        listing = without_excluded(named.read(location.path, chosen), chosen.exclude)
        listing = replace(listing, task=named.task, class_names=TASKS[named.task])
    return check(
        _with_card(listing, chosen),
        name=location.name,
        source=location.source,
        location=str(location.path) if location.path.name else location.name,
        options=chosen.model_dump(mode="json"),
        labelled=labelled,
    )


def _typed_path(text: str) -> Path:
    return Path(os.path.normpath(Path(text).expanduser().absolute()))


def _parse_card(path: Path) -> Location:
    settings = cards.read_card(path)
    table, source, folder = (str(settings.pop(key, "")) for key in ("table", "source", "folder"))
    if bool(table) == bool(source or folder):
        raise InputError(f"{path} must name either a `table`, or a `source` or `folder`.")
    if table:
        return Location(path.stem, "table", local_path(table, path.parent), settings)
    if not source:
        return Location(path.stem, "folder", local_path(folder, path.parent), settings)
    where = local_path(folder, path.parent) if folder else parse(dataset(source).name).path
    return Location(path.stem, dataset(source).name, where, settings)


def _with_card(listing: Listing, options: cards.Options) -> Listing:
    """The listing with what a card sets for any data set in place of the source's own."""
    entries: list[Any] = listing.entries
    if stated := options.model_dump(include={"window", "field_of_view"}, exclude_none=True):
        entries = [replace(entry, **stated) for entry in entries]
    if options.orientation == "stored" and all(hasattr(e.origin, "orientation") for e in entries):
        entries = [replace(e, origin=replace(e.origin, orientation="stored")) for e in entries]
    return replace(
        listing,
        entries=entries,
        crop=listing.crop if options.crop == "auto" else options.crop,
        drop=listing.drop + options.drop,
    )
