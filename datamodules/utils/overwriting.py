"""No command replaces a file that it did not write. Ours are known by how they begin."""

from collections.abc import Mapping
from pathlib import Path

from datamodules.utils.errors import InputError

OPENING_BYTES = 400


def begins_with(path: Path, opening: str) -> bool:
    """Text files start with `opening`. Pictures have it among their first metadata."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(OPENING_BYTES)
    return (
        opening.encode() in start if path.suffix == ".png" else start.startswith(opening.encode())
    )


def refuse_overwriting(out: Path, openings: Mapping[str, str]) -> None:
    """`openings` has how each file that is about to be written begins."""
    for name, opening in openings.items():
        if (path := out / name).exists() and not begins_with(path, opening):
            raise would_overwrite(path)


def would_overwrite(path: Path) -> InputError:
    return InputError(
        f"The results would overwrite {path}, which is not an earlier result of this command. "
        "Name another output folder, or move that file."
    )
