"""What every public data set states about itself."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from datamodules.manifest import PARTIAL, Entry, Listing
from datamodules.sources.cards import Options
from datamodules.sources.paths import find_all, holds
from datamodules.utils.errors import InputError

Value = TypeVar("Value")
MALIGNANCY = {"benign": 0, "malignant": 1}
BINARY = {"0": 0, "1": 1}
BI_RADS = "BI-RADS"
NORMAL = "they are normal, with no lesion to classify"


@dataclass(frozen=True)
class Remote:
    """A file to download."""

    name: str
    url: str
    # "algorithm:digest", or None where the publisher's bytes are not stable.
    checksum: str | None = None


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str
    modality: str
    # One of `manifest.TASKS`.
    task: str
    # What a whole copy holds.
    expected: str
    licence: str
    citation: str
    # A glob pattern that a copy matches. None for a built-in data set.
    landmark: str | None
    read: Callable[[Path, Any], Listing]
    options: type[Options] = Options
    # Its first figure is the unpacked size, which `download` compares with the free space.
    size: str = ""
    remotes: tuple[Remote, ...] = ()
    # For a data set that is not served as archives: fills a folder.
    fetch: Callable[[Path], None] | None = None

    def is_in(self, folder: Path) -> bool:
        return self.landmark is None or holds(folder, self.landmark)

    def is_whole_in(self, folder: Path) -> bool:
        try:
            return self.is_in(folder) and PARTIAL not in self.read(folder, self.options()).marks
        except InputError:
            return False


def find_one(folder: Path, pattern: str) -> Path:
    if found := find_all(folder, pattern):
        return found[0]
    raise InputError(f"{folder} has no {pattern}. Unpack the whole download there.")


def zenodo(record: int, name: str, md5: str | None = None) -> Remote:
    url = f"https://zenodo.org/records/{record}/files/{name}?download=1"
    return Remote(name, url, md5 and f"md5:{md5}")


def on_disk(entries: Iterable[Entry]) -> list[Entry]:
    """The entries whose image this copy has: a partial copy still runs."""
    return [entry for entry in entries if entry.origin.paths()[0].is_file()]


def meaning(cell: str, meanings: Mapping[str, Value], where: object) -> Value:
    if cell.casefold() not in meanings:
        raise InputError(
            f"{where} has {cell!r} in place of one of {list(meanings)}. Restore the original."
        )
    return meanings[cell.casefold()]


def partial_if(is_short: bool) -> tuple[str, ...]:
    return (PARTIAL,) if is_short else ()
