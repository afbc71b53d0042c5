"""Fetch a public data set's files. Downloads are atomic."""

import shutil
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path

import pooch
from filelock import FileLock

from datamodules.sources.named import Dataset, Remote
from datamodules.utils.errors import InputError

RETRIES = 3
ZIPPED = (".zip", ".xlsx")


def download(dataset: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if dataset.fetch:
            dataset.fetch(folder)
        for remote in dataset.remotes:
            target = folder / remote.name.removesuffix(".zip")
            if target.exists():
                continue
            # pooch leaves its part file behind only when it is killed.
            for leftover in (folder / ".incoming").glob("tmp*"):
                leftover.unlink()
            by_hand = folder / remote.name
            file = by_hand if by_hand.is_file() else _fetch(remote, folder / ".incoming", target)
            if file.suffix == ".zip":
                _unpack(file, target)
                if file != by_hand:
                    file.unlink()
            else:
                file.rename(target)


def _fetch(remote: Remote, incoming: Path, target: Path) -> Path:
    transfer = pooch.HTTPDownloader(
        progressbar=True,
        chunk_size=2**20,
        headers={"User-Agent": f"nodulebench/{version('nodulebench')}"},  # or Zenodo throttles
    )

    def checked_transfer(url: str, file: str, owner: pooch.Pooch) -> None:
        transfer(url, file, owner)
        if remote.checksum is None and not _is_intact(Path(file), remote.name):
            raise ValueError("the reply is not that file")  # which pooch retries

    store = pooch.Pooch(
        incoming,
        base_url="",
        registry={remote.name: remote.checksum},
        urls={remote.name: remote.url},
        retry_if_failed=RETRIES,
    )
    try:
        return Path(store.fetch(remote.name, downloader=checked_transfer))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{remote.name} could not be downloaded in {1 + RETRIES} tries: {error}\n"
            f"Run the command again, or get {remote.url} by hand, save it as "
            f"{target.with_name(remote.name)} and then run it again."
        ) from error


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
        shutil.unpack_archive(archive, draft)
        for inner in list(draft.rglob("[!.]*.zip")):
            shutil.unpack_archive(inner, inner.with_suffix(""))
            inner.unlink()
        draft.rename(target)
    except (shutil.ReadError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise InputError(
            f"{archive} cannot be unpacked ({error}). Unpack it into {target} with 7-Zip, or "
            "delete it to download it again."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
