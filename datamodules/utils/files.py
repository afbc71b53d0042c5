"""Reading text and YAML, and writing files atomically."""

import errno
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from datamodules.utils.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    except Exception as error:
        if number := _lack_of_space(error, path.parent):
            raise OSError(
                number,
                f"{path.name} could not be written to {path.parent}: {os.strerror(number)}. "
                "Free some space, as with `nodulebench clean`, and run the same command again.",
            ) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def _lack_of_space(error: BaseException | None, folder: Path) -> int | None:
    """The error number of a full disk, which torch and numpy hide behind errors of their own."""
    is_nearly_full = isinstance(error, OSError) and shutil.disk_usage(folder).free < 2**20
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return error.errno
        error = error.__cause__ or error.__context__
    return errno.ENOSPC if is_nearly_full else None


def require_space(folder: Path, needed: int, purpose: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{purpose} needs {readable_size(needed)} more in {folder}, which has "
            f"{readable_size(free)} free. Free some space, or use a folder on another disk."
        )


def readable_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def file_stamps(paths: Sequence[Path]) -> list[tuple[int, ...]]:
    """The change time also moves when a copy keeps the size and the modification time."""
    return [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, paths)]


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_csv(path: Path, table: "DataFrame") -> None:
    write_text(path, table.to_csv(index=False))


def output_folder(given: str | Path) -> Path:
    path = Path(given)
    if path.exists() and not path.is_dir():
        raise InputError(f"The output folder {path} is a file. Name a folder.")
    return path


def read_text(path: Path) -> str:
    """Text in one of the encodings that editors and spreadsheets save."""
    from charset_normalizer import from_path

    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_path(
        path, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise InputError(f"{path} is not text in a usual encoding. Save it as UTF-8.")
    # Nearly any bytes are valid Windows-1252, so it comes last however likely it looks.
    return str(min(matches, key=lambda match: match.encoding == "cp1252"))


class YamlLoader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).casefold()) in seen:
                problem = f"{key.value} is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def parse_yaml(content: str | bytes, path: Path, loader: type[YamlLoader] = YamlLoader) -> Any:
    try:
        return yaml.load(content, loader)
    except yaml.MarkedYAMLError as error:
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise InputError(f"{path} is not valid YAML: {error.problem}{line}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
