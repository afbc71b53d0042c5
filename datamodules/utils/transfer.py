"""One file over HTTP, continued from where an earlier attempt or command stopped."""

import hashlib
import time
from collections.abc import Callable
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

import requests
from rich.console import Console
from rich.progress import DownloadColumn, Progress, TransferSpeedColumn
from urllib3.exceptions import HTTPError

from datamodules.utils.files import require_space

# Those that bring the file further do not count.
ATTEMPTS = 4
TIMEOUT_SECONDS = 60
CHUNK_BYTES = 2**20


class TransferError(Exception):
    """The host did not give the file."""


def digest_matches(file: Path, checksum: str) -> bool:
    """`checksum` is algorithm:digest."""
    algorithm, _, digest = checksum.partition(":")
    with file.open("rb") as content:
        return hashlib.file_digest(content, algorithm).hexdigest() == digest.lower()


def fetch(url: str, target: Path, is_right: Callable[[Path], bool]) -> None:
    """`target` appears once it is whole and right. Until then its beginning is kept beside it."""
    part, tag = (target.with_name(target.name + suffix) for suffix in (".part", ".tag"))
    target.parent.mkdir(parents=True, exist_ok=True)
    failures, furthest = 0, _size(part)
    while True:
        try:
            _transfer(url, part, tag)
            tag.unlink(missing_ok=True)
            if is_right(part):
                part.rename(target)
                return
            part.unlink()
            raise TransferError("the reply is not that file")
        except (requests.RequestException, HTTPError, TransferError) as error:
            failures += _size(part) <= furthest
            furthest = max(furthest, _size(part))
            if failures == ATTEMPTS:
                raise TransferError(error) from error
            time.sleep(failures)


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _transfer(url: str, part: Path, tag: Path) -> None:
    """`tag` holds the host's name for the version of the file that `part` begins."""
    start = _size(part)
    # Zenodo throttles anonymous clients. Ranges count the bytes as they are stored.
    headers = {"User-Agent": f"nodulebench/{version('nodulebench')}", "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
        if _size(tag):
            headers["If-Range"] = tag.read_text()
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        span = reply.headers.get("Content-Range", "")
        if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and start:
            if span in ("", f"bytes */{start}"):
                return  # all of it had arrived
            part.unlink()
        reply.raise_for_status()
        if reply.status_code == HTTPStatus.PARTIAL_CONTENT:
            if not span.startswith(f"bytes {start}-"):
                part.unlink(missing_ok=True)
                raise TransferError(f"the host sent another range ({span})")
        elif reply.status_code != HTTPStatus.OK or (start and _is_web_page(reply)):
            raise TransferError("the reply is not that file")  # and must not replace its beginning
        else:
            start, name = 0, reply.headers.get("ETag", "W/")
            part.unlink(missing_ok=True)
            tag.write_text(reply.headers.get("Last-Modified", "") if name[:2] == "W/" else name)
        _save(reply, part, start)
        if (total := span.rpartition("/")[2]).isdecimal() and _size(part) < int(total):
            raise TransferError("the host sent only a part")


def _is_web_page(reply: requests.Response) -> bool:
    return reply.headers.get("Content-Type", "").startswith("text/html")


def _save(reply: requests.Response, part: Path, start: int) -> None:
    length = reply.headers.get("Content-Length", "")
    coming = int(length) if length.isdecimal() else 0
    require_space(part.parent, coming, f"Downloading {part.stem}")
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
        total = start + coming if coming else None
        bar = progress.add_task(part.stem, completed=start, total=total)
        with part.open("ab") as file:
            # Unlike `iter_content`, this hands over what came before a connection dropped.
            while chunk := reply.raw.read1(CHUNK_BYTES, decode_content=True):
                progress.advance(bar, file.write(chunk))
