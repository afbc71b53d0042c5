"""Finding files where people and archives really put them."""

import glob
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

# LIDC's slices lie five folders down, and archives are often unpacked a level or two deeper.
SEARCH_DEPTH = 8


def local_path(text: str, folder: Path) -> Path:
    """A path as typed on any system, taken from `folder`."""
    return _as_on_disk(folder / os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111


def local_paths(text: str, folder: Path) -> tuple[Path, ...]:
    """One path, or several: divided by `;` or `|`, or matched by a `*` in the file's name."""
    if not re.search("[;|*]", text) or os.access(local_path(text, folder), os.F_OK):
        return (local_path(text, folder),)
    paths = [local_path(part.strip(), folder) for part in re.split("[;|]", text) if part.strip()]
    return tuple(match for path in paths for match in _expanded(path))


def _expanded(path: Path) -> list[Path]:
    pattern = glob.escape(path.name).replace("[*]", "*")
    return ("*" in path.name and sorted(_matches([path.parent], pattern))) or [path]


def _as_on_disk(path: Path) -> Path:
    """Windows and macOS ignore letter case and how accents are encoded; so do their users."""
    if os.access(path, os.F_OK) or path.parent == path:
        return path
    parent = _as_on_disk(path.parent)
    try:
        matches = _names_in(parent, parent.stat().st_mtime_ns).get(_folded(path.name), [])
    except OSError:
        return path
    return parent / matches[0] if len(matches) == 1 else path


@lru_cache(maxsize=16)
def _names_in(folder: Path, _changed: int) -> dict[str, list[str]]:
    names = defaultdict(list)
    for child in folder.iterdir():
        names[_folded(child.name)].append(child.name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def is_clutter(name: str) -> bool:
    """What file managers and archivers leave behind."""
    return name.startswith(".") or name == "__MACOSX"


def subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as children:
        return sorted(Path(c.path) for c in children if c.is_dir() and not is_clutter(c.name))


def _levels(folder: Path) -> Iterator[list[Path]]:
    level = [folder] if folder.is_dir() else []
    for _ in range(SEARCH_DEPTH):
        yield level
        level = [child for place in level for child in subfolders(place)]


def _matches(places: list[Path], pattern: str) -> Iterator[Path]:
    return (path for place in places for path in place.glob(pattern) if not is_clutter(path.name))


def find_all(folder: Path, pattern: str) -> list[Path]:
    """The matches of a glob pattern at the shallowest level that has any."""
    return next(filter(None, (sorted(_matches(level, pattern)) for level in _levels(folder))), [])


def holds(folder: Path, pattern: str) -> bool:
    return any(any(_matches(level, pattern)) for level in _levels(folder))


def all_files(folder: Path) -> list[Path]:
    """Every file below a folder, hidden or not, through links to other disks too."""
    places = os.walk(folder, followlinks=True)
    return sorted(Path(place, name) for place, _, names in places for name in names)


def walk(folder: Path, suffixes: tuple[str, ...]) -> Iterator[list[Path]]:
    """The files with these endings, one folder at a time, through links to other disks too."""
    for place, folders, files in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        names = [name for name in files if name.lower().endswith(suffixes) and not is_clutter(name)]
        if names:
            parent = Path(place)
            yield [parent / name for name in sorted(names)]
