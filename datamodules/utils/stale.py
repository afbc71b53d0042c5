"""Cache entries that nothing needs any more. Each can be computed again."""

import re
import time
from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from datamodules.utils.cache import USED, Cache, cache_root
from datamodules.utils.keys import KEY, content_key

# For each run folder, the entries that its job read or wrote.
USERS = Cache("users")
# KIND/KEY.SUFFIX, with a further key or a draft's prefix. Anything else is not ours.
ENTRY = re.compile(rf"(\w+/{KEY})(/{KEY})?\.(json|npy|zip|pt|ckpt|u8)")
DRAFT_PREFIX = re.compile(r"(?<=/)\.\d+\.")
DAY = 24 * 3600


def record_use(folder: Path) -> None:
    """Note that the run in this folder needs what this process has taken from the cache."""
    key, root = content_key(folder := folder.resolve()), cache_root()
    entries = {str(path.relative_to(root)) for path in USED if path.is_relative_to(root)}
    entries.update((USERS.load(key) or {}).get("entries", ()))
    own = sorted(name for name in entries if not name.startswith(f"{USERS.kind}/"))
    USERS.save(key, {"folder": str(folder), "entries": own})


def find(days: int, leaving: Set[Path]) -> list[Path]:
    """Those unused for so many days, and those whose runs are all gone or among `leaving`."""
    root, oldest = cache_root(), time.time() - days * DAY
    needed, orphaned = set[Path](), set[Path]()
    for path in (root / USERS.kind).glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            use = USERS.format.read(path)
            folder = Path(use["folder"])
            is_gone = folder in leaving or not folder.exists()
            (orphaned if is_gone else needed).update([path], (root / one for one in use["entries"]))
    stale = []
    for path in sorted([*root.glob("*/*"), *root.glob("*/*/*")]):
        with suppress(FileNotFoundError):  # a job has just renamed its draft
            is_old = _entry(path) and path.is_file() and path.stat().st_mtime < oldest
            if _entry(path) and (is_old or (path in orphaned and path not in needed)):
                stale.append(path)
    return stale


def _entry(path: Path) -> re.Match | None:
    return ENTRY.fullmatch(DRAFT_PREFIX.sub("", path.relative_to(cache_root()).as_posix()))


def remove(paths: Iterable[Path]) -> list[Path]:
    """Returns those that it removed. One that a job is computing stays."""
    removed = []
    for path in paths:
        entry = _entry(path)
        assert entry
        with suppress(Timeout), FileLock(cache_root() / f"{entry[1]}.lock", blocking=False):
            path.unlink(missing_ok=True)
            removed.append(path)
    return removed
