"""Files' checksums, read again only when a file has been touched."""

from functools import cache
from pathlib import Path

from datamodules.utils.cache import Cache
from datamodules.utils.files import file_stamps
from datamodules.utils.keys import content_key, file_key

# A smaller file is read sooner than its entry in the cache.
LARGE_BYTES = 2**20


def checksum(path: Path) -> str:
    if path.stat().st_size < LARGE_BYTES:
        return file_key(path)
    return _remembered(path.resolve(), *file_stamps([path])[0])


@cache
def _remembered(path: Path, *stamps: int) -> str:
    return Cache("checksums").get(content_key(path, stamps), lambda: file_key(path))
