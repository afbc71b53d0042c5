"""`nodulebench download` against a server on loopback that misbehaves on request."""

import hashlib
import shutil
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from benchmark.cli import main
from datamodules import sources
from datamodules.sources import iqoth, lidc
from datamodules.sources.lidc_annotations import CohortOptions, cohort
from datamodules.sources.named import Remote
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
        body = {
            "corrupt": whole[:500] + bytes(50) + whole[550:],
            "empty": b"",
            "web page": b"<html>Are you a robot?</html>",
        }.get(fault, whole)
        self.send_response({"busy": 503, "empty": 202}.get(fault, 200))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if fault in ("cut", "busy") else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("NODULEBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def start(*faults, checked=True):
        server.archive, server.faults, server.agents = archive, list(faults), []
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


@pytest.mark.parametrize("fault", ["cut", "corrupt"])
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
