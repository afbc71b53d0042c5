"""Where cached things live, how they are named, and how files are written whole."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(kind: str) -> Path:
    folder = Path(os.environ.get("NODULEBENCH_CACHE") or user_cache_path("nodulebench")) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def content_key(*parts: object) -> str:
    """A short name for JSON-like values that changes whenever one of them does."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def source_key(*paths: Path) -> str:
    """The key of the Python source in these files and folders, wherever they are installed."""
    files = [file for path in paths for file in (sorted(path.rglob("*.py")) or [path])]
    return content_key([hashlib.sha256(file.read_bytes()).hexdigest() for file in files])


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")
