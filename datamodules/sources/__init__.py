"""DATA, as users write it, to a checked Manifest. Each public data set is one module here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from datamodules.checking import check
from datamodules.errors import InputError
from datamodules.manifest import Listing, Manifest
from datamodules.sources import cards
from datamodules.sources.folder import read_folder
from datamodules.sources.named import Dataset
from datamodules.sources.paths import local_path
from datamodules.sources.table import LabelOptions, TableOptions, read_table
from datamodules.tabular import sheets

NAMES = ("lidc_sim", "lidc", "iqoth", "busbra", "breast_usg", "luna16", "tn5000", "node21")


@dataclass(frozen=True)
class Request:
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


def parse(data: str) -> Request:
    """Which source and files DATA names, without opening any image."""
    name, _, folder = absolute(data).partition("=")
    if name in NAMES:
        return Request(name, name, Path(folder))
    path = _typed_path(data)
    suffix = path.suffix.lower()
    if not data or not path.exists():
        near = get_close_matches(data.partition("=")[0], NAMES, 1) or NAMES
        raise InputError(
            f"{data!r} is neither a data set ({', '.join(near)}) nor a file or folder ({path})."
        )
    if path.is_dir():
        is_public = path.name in NAMES and dataset(path.name).is_in(path)
        return Request(path.name, path.name if is_public else "folder", path)
    if suffix in sheets.SUFFIXES:
        return Request(path.stem, "table", path)
    if suffix in cards.SUFFIXES:
        return _parse_card(path)
    raise InputError(
        f"{path} is not a table or a data card. Save it as .csv, .tsv, .xlsx or .yaml."
    )


def load(data: str, labelled: bool = True, options: Mapping[str, Any] | None = None) -> Manifest:
    """Read and check a data set. `options` are a card's settings, and override the card's own.

    Unless `labelled`, labels may be missing, conflicting, or all of one class.
    """
    request = parse(data)
    settings = {**request.settings, **(options or {})}
    chosen: cards.Options
    if request.source == "table":
        chosen = cards.validate(TableOptions, settings, data)
        listing = read_table(request.path, chosen, labelled)
    elif request.source == "folder":
        chosen = cards.validate(LabelOptions, settings, data)
        listing = read_folder(request.path, chosen, labelled)
    else:
        named = dataset(request.source)
        chosen = cards.validate(named.options, settings, data)
        if not named.is_in(request.path):
            raise InputError(
                f"{named.name} is not in {request.path} (no {named.landmark} there). Run "
                f"`nodulebench download {named.name}`, or name your copy as {named.name}=FOLDER."
            )
        listing = named.read(request.path, chosen)
    return check(
        _with_view(listing, chosen),
        name=request.name,
        source=request.source,
        location=str(request.path) if request.path.name else request.name,
        options=chosen.model_dump(mode="json"),
        labelled=labelled,
    )


def _typed_path(text: str) -> Path:
    return Path(os.path.normpath(Path(text).expanduser().absolute()))


def _parse_card(path: Path) -> Request:
    settings = cards.read_card(path)
    table, source, folder = (str(settings.pop(key, "")) for key in ("table", "source", "folder"))
    if bool(table) == bool(source or folder):
        raise InputError(f"{path} must name either a `table`, or a `source` or `folder`.")
    if table:
        return Request(path.stem, "table", local_path(table, path.parent), settings)
    if not source:
        return Request(path.stem, "folder", local_path(folder, path.parent), settings)
    where = local_path(folder, path.parent) if folder else parse(dataset(source).name).path
    return Request(path.stem, dataset(source).name, where, settings)


def _with_view(listing: Listing, options: cards.Options) -> Listing:
    """The listing with a card's crop, window and field of view in place of the source's."""
    stated = options.model_dump(include={"window", "field_of_view"}, exclude_none=True)
    return replace(
        listing,
        entries=[replace(entry, **stated) for entry in listing.entries]
        if stated
        else listing.entries,
        crop=listing.crop if options.crop == "auto" else options.crop,
    )
