"""`nodulebench download` against a server on loopback that misbehaves on request."""

import hashlib
import os
import shutil
import sys
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from benchmark.cli import main
from datamodules import sources
from datamodules.sources import iqoth, lidc
from datamodules.sources.download import download
from datamodules.sources.lidc_annotations import CohortOptions, cohort
from datamodules.sources.named import Remote
from datamodules.utils import transfer
from tests.fakes.iqoth import write


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A zip inside a zip, as IQ-OTH/NCCD is served."""
    folder = tmp_path_factory.mktemp("served")
    shutil.make_archive(folder / "outer" / "inner", "zip", write(folder / "files"))
    return Path(shutil.make_archive(folder / "all", "zip", folder / "outer")).read_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.agents.append(self.headers["User-Agent"])
        fault, whole = self.server.faults.pop(0), self.server.archive
        tag = f'"{hashlib.md5(whole).hexdigest()}"'
        honours_range = fault in ("whole", "cut") and self.headers["If-Range"] == tag
        start = int(self.headers["Range"][6:-1]) if honours_range else 0
        self.server.starts.append(start)
        body = {
            "corrupt": whole[:500] + bytes(50) + whole[550:],
            "empty": b"",
            "web page": b"<html>Are you a robot?</html>",
        }.get(fault, whole[start:])
        self.send_response({"busy": 503, "empty": 202}.get(fault, 206 if start else 200))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "text/html" if fault == "web page" else "application/zip")
        self.send_header("ETag", tag)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(whole) - 1}/{len(whole)}")
        self.end_headers()
        self.wfile.write(body[:1000] if fault in ("cut", "busy") else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("NODULEBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=lambda _: None))
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def start(*faults, checked=True):
        server.archive, server.faults, server.agents = archive, list(faults), []
        server.starts = []
        checksum = f"md5:{hashlib.md5(archive).hexdigest()}" if checked else None
        remote = Remote("all.zip", f"http://127.0.0.1:{server.server_port}/all", checksum)
        monkeypatch.setattr(iqoth, "DATASET", replace(iqoth.DATASET, remotes=(remote,)))
        return server

    yield start
    server.shutdown()
    server.server_close()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("faults", [("cut", "corrupt", "busy"), ("empty", "web page")])
def test_bad_replies_are_retried_and_a_whole_one_is_kept(serve, tmp_path, capsys, faults, checked):
    server = serve(*faults, "whole", checked=checked)
    assert main(["download", "iqoth"]) == 0
    said = capsys.readouterr().out
    assert said.index("Licence: CC BY 4.0") < said.index("Size: ") < said.index("ready: 70 cases")
    assert {path.suffix for path in files_in(tmp_path)} == {".jpg"}
    assert main(["download", "iqoth"]) == 0
    assert [agent.partition("/")[0] for agent in server.agents] == ["nodulebench"] * (
        len(faults) + 1
    )


@pytest.mark.parametrize("fault", ["busy", "corrupt"])
def test_a_failure_leaves_nothing_and_a_copy_placed_by_hand_is_used(
    serve, archive, tmp_path, capsys, fault
):
    server = serve(*[fault] * 4)
    assert main(["download", "iqoth"]) == 2
    by_hand = tmp_path / "iqoth" / "all.zip"
    assert f"by hand, save it as {by_hand}" in capsys.readouterr().err
    assert (files_in(tmp_path), sources.present()) == ([], [])
    by_hand.write_bytes(archive)
    assert main(["download", "iqoth"]) == 0
    assert (len(server.agents), by_hand.exists(), sources.present()) == (4, True, ["iqoth"])


def test_a_download_continues_from_its_last_byte_in_a_retry_and_in_the_next_command(serve):
    server = serve(*["cut"] * 6, "web page", "empty", "busy", "busy")
    assert main(["download", "iqoth"]) == 2
    assert server.starts[:6] == [0, 1000, 2000, 3000, 4000, 5000]
    assert sources.present() == []
    server = serve("whole")
    assert main(["download", "iqoth"]) == 0
    assert server.starts == [6000]


def test_a_host_that_ignores_ranges_or_has_another_file_now_starts_it_again(serve, archive):
    server = serve("cut", *["busy"] * 4, "cut", "without ranges", checked=False)
    server.archive = archive[::-1]
    assert main(["download", "iqoth"]) == 2
    server.archive = archive
    assert main(["download", "iqoth"]) == 0
    assert set(server.starts) == {0}


def test_a_downloaded_table_is_as_readable_as_any_new_file(serve, tmp_path):
    serve("whole")
    remote = replace(iqoth.DATASET.remotes[0], name="table.csv")
    mask = os.umask(0o022)
    try:
        download(replace(iqoth.DATASET, remotes=(remote,)), tmp_path)
    finally:
        os.umask(mask)
    assert (tmp_path / "table.csv").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize(
    ("size", "free", "requests", "message"),
    [
        ("125 GB (66 GB to download)", 70e9, 0, "iqoth needs 125 GB more"),
        ("tens of GB", 1000, 1, "Downloading all.zip needs"),
    ],
)
def test_too_little_space_stops_a_download_before_it_writes(
    serve, tmp_path, monkeypatch, capsys, size, free, requests, message
):
    server = serve("whole")
    monkeypatch.setattr(iqoth, "DATASET", replace(iqoth.DATASET, size=size))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert main(["download", "iqoth"]) == 2
    assert message in capsys.readouterr().err
    assert len(server.agents) == requests
    assert not list(tmp_path.rglob("*.part"))


def test_space_is_checked_against_the_unpacked_size(serve, tmp_path, monkeypatch, capsys):
    serve()
    (folder := tmp_path / "iqoth").mkdir()
    with zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("zeros.raw", bytes(5_000_000))
    monkeypatch.setattr(iqoth, "DATASET", replace(iqoth.DATASET, size=""))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e6))
    assert main(["download", "iqoth"]) == 2
    assert "Unpacking all.zip needs 5 MB more" in capsys.readouterr().err
    assert files_in(tmp_path) == [folder / "all.zip"]


def test_an_unpack_that_fails_leaves_no_partial_copy(serve, tmp_path, monkeypatch):
    server = serve("whole")
    unpack = shutil.unpack_archive

    def fill_the_disk(archive, folder):
        unpack(archive, folder)
        if archive.name == "inner.zip":
            raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "unpack_archive", fill_the_disk)
        assert main(["download", "iqoth"]) == 1
    assert sources.present() == []
    assert main(["download", "iqoth"]) == 0
    assert len(server.agents) == 1


def test_a_whole_copy_from_elsewhere_is_left_alone(serve, tmp_path, monkeypatch, capsys):
    server = serve()
    monkeypatch.setattr(iqoth, "FILES", 70)
    assert main(["download", f"iqoth={write(tmp_path / 'mine')}"]) == 0
    assert ("already complete" in capsys.readouterr().out, server.agents) == (True, [])


def test_lidc_counts_each_series_files_because_idc_fails_silently(tmp_path, monkeypatch):
    nodules = cohort(CohortOptions())[:2]
    first, second = (nodule.series for nodule, _ in nodules)
    arriving, asked = iter([1, 2, 0, 0, 1, 2]), []

    class Client:
        index = pd.DataFrame({"SeriesInstanceUID": [first, second], "instanceCount": 2})

        def download_dicom_series(self, series, folder, **_):
            asked.append(series)
            for number in range(next(arriving)):
                Path(folder, f"{number}.dcm").touch()

    monkeypatch.setitem(sys.modules, "idc_index", SimpleNamespace(IDCClient=Client))
    monkeypatch.setattr(lidc, "cohort", lambda _: nodules)
    with pytest.raises(OSError, match="LIDC-IDRI-0002 did not arrive whole"):
        lidc.fetch(tmp_path)
    assert not (tmp_path / "LIDC-IDRI-0002").exists()
    lidc.fetch(tmp_path)
    assert asked == [first] * 2 + [second] * 4
    assert len(list(tmp_path.glob("LIDC-*/*/*.dcm"))) == 4
