"""What every public data set states about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datamodules.errors import InputError
from datamodules.manifest import PARTIAL, Listing
from datamodules.sources.cards import Options
from datamodules.sources.paths import find_all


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
    task: str
    # What a whole copy holds.
    expected: str
    licence: str
    citation: str
    # A glob pattern that a copy matches. None for a built-in data set.
    landmark: str | None
    read: Callable[[Path, Any], Listing]
    options: type[Options] = Options
    size: str = ""
    remotes: tuple[Remote, ...] = ()
    # For a data set that is not served as archives: fills a folder.
    fetch: Callable[[Path], None] | None = None

    def is_in(self, folder: Path) -> bool:
        return self.landmark is None or bool(find_all(folder, self.landmark))


def find_one(folder: Path, pattern: str) -> Path:
    if found := find_all(folder, pattern):
        return found[0]
    raise InputError(f"{folder} has no {pattern}. Unpack the whole download there.")


def partial_if(is_short: bool) -> tuple[str, ...]:
    return (PARTIAL,) if is_short else ()
