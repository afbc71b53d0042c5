"""The one cache: values stored by the key of their content, and computed once across processes."""

import json
import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from datamodules.utils.errors import InputError
from datamodules.utils.files import atomic

# What the readers raise for a file that is missing or truncated.
UNREADABLE = (FileNotFoundError, EOFError, ValueError, InputError, zipfile.BadZipFile)


@dataclass(frozen=True)
class Format:
    """How one kind of value is stored."""

    suffix: str
    write: Callable[[Path, Any], object]
    read: Callable[[Path], Any]


JSON = Format(
    ".json",
    lambda path, value: path.write_bytes(json.dumps(value).encode()),
    lambda path: json.loads(path.read_bytes()),
)
ARRAY = Format(".npy", np.save, np.load)


def _write_archive(path: Path, files: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def _read_archive(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


FILES = Format(".zip", _write_archive, _read_archive)


# The entries that this process has read or written.
USED: set[Path] = set()


def cache_root() -> Path:
    return Path(os.environ.get("NODULEBENCH_CACHE") or user_cache_path("nodulebench"))


def cache_folder(kind: str) -> Path:
    folder = cache_root() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@dataclass(frozen=True)
class Cache:
    """One folder of the cache. A damaged entry counts as missing."""

    kind: str
    format: Format = JSON

    def get(self, key: str, compute: Callable[[], Any]) -> Any:
        """The stored value, computed first if it is missing. Other processes wait for it."""
        with self.lock(key):
            if (value := self.load(key)) is not None:
                return value
            self.save(key, compute())
            return self.format.read(self.path(key))

    def load(self, key: str) -> Any:
        """The stored value, or None."""
        try:
            value = self.format.read(path := self.path(key))
        except UNREADABLE:
            return None
        USED.add(path)
        with suppress(OSError):  # it may be another user's
            os.utime(path)  # which is how `clean` knows when it was last used
        return value

    def save(self, key: str, value: Any) -> None:
        with atomic(self.path(key)) as draft:
            self.format.write(draft, value)
        USED.add(self.path(key))

    def lock(self, key: str) -> FileLock:
        return FileLock(cache_folder(self.kind) / f"{key}.lock")

    def path(self, key: str) -> Path:
        return cache_folder(self.kind) / f"{key}{self.format.suffix}"
