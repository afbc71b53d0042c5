"""Fetch a public data set's files. Downloads resume, and are atomic."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path

from filelock import FileLock

from datamodules.sources.named import Dataset, Remote
from datamodules.utils.errors import InputError
from datamodules.utils.files import require_space
from datamodules.utils.transfer import ATTEMPTS, TransferError, digest_matches, fetch

ZIPPED = (".zip", ".xlsx")
INCOMING = ".incoming"


def download(dataset: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        held = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        require_space(folder, _stated_bytes(dataset) - held, dataset.name)
        if dataset.fetch:
            dataset.fetch(folder)
        for remote in dataset.remotes:
            target = folder / remote.name.removesuffix(".zip")
            if target.exists():
                continue
            by_hand = folder / remote.name
            file = by_hand if by_hand.is_file() else _fetch(remote, folder)
            if file.suffix == ".zip":
                _unpack(file, target)
                if file != by_hand:
                    file.unlink()
            else:
                file.rename(target)


def _stated_bytes(dataset: Dataset) -> int:
    """The unpacked size that the user was shown. Each file is checked again, by its real size."""
    found = re.search(r"([\d.]+) ([MG])B", dataset.size)
    return round(float(found[1]) * {"M": 1e6, "G": 1e9}[found[2]]) if found else 0


def _fetch(remote: Remote, folder: Path) -> Path:
    def is_right(file: Path) -> bool:
        if remote.checksum:
            return digest_matches(file, remote.checksum)
        return _is_intact(file, remote.name)

    if not (file := folder / INCOMING / remote.name).is_file():
        try:
            fetch(remote.url, file, is_right)
        except TransferError as error:
            raise InputError(
                f"{remote.name} could not be downloaded in {ATTEMPTS} tries: {error}\n"
                f"Run the command again to resume, or get {remote.url} by hand, save it as "
                f"{folder / remote.name} and then run it again."
            ) from error
    return file


def _is_intact(file: Path, name: str) -> bool:
    """The check for a file with no published checksum. Hosts answer scripts with a web page."""
    if not name.endswith(ZIPPED):
        with file.open("rb") as text:
            return text.read(100).lstrip()[:1] not in (b"", b"<")
    try:
        with zipfile.ZipFile(file) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error):
        return False


def _unpack(archive: Path, target: Path) -> None:
    draft = target.with_name(f".{target.name}.unpacking")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        _extract(archive, draft)
        for inner in list(draft.rglob("[!.]*.zip")):
            _extract(inner, inner.with_suffix(""))
            inner.unlink()
        draft.rename(target)
    except (shutil.ReadError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(
            f"{archive} cannot be unpacked ({error}). Unpack it into {target} with 7-Zip, or "
            "delete it to download it again."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _extract(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        unpacked = sum(member.file_size for member in opened.infolist())
    require_space(folder.parent, unpacked, f"Unpacking {archive.name}")
    shutil.unpack_archive(archive, folder)
