"""Arrays in the cache, named by a key of their content."""

from pathlib import Path

import numpy as np

from datamodules.storage import atomic


def load(path: Path) -> np.ndarray | None:
    """None if the file is absent or was cut short."""
    try:
        return np.load(path, allow_pickle=False)
    except (FileNotFoundError, EOFError, ValueError):
        return None


def save(path: Path, array: np.ndarray) -> None:
    with atomic(path) as draft:
        np.save(draft, array)
