import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmark import cli

PROJECT = Path(__file__).parents[2]


def into_a_closed_pipe(*arguments, buffered=True):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as stdout:
        return subprocess.run(
            [sys.executable, "-m", "nodulebench", *map(str, arguments)],
            cwd=PROJECT,
            env=os.environ | {"PYTHONUNBUFFERED": "" if buffered else "1"},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )


@pytest.mark.parametrize(
    ("command", "buffered"), [("--help", True), ("datasets", True), ("datasets", False)]
)
def test_a_reader_that_leaves_ends_the_command_quietly(command, buffered):
    done = into_a_closed_pipe(command, buffered=buffered)
    assert (done.returncode, done.stderr) == (141, "")


def test_a_reader_that_leaves_costs_no_file(tmp_path):
    done = into_a_closed_pipe("table", "bt_ll/table2", "--out", tmp_path, buffered=False)
    assert (done.returncode, done.stderr) == (141, "")
    assert {"report.html", "verdicts.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_any_other_broken_pipe_is_reported(monkeypatch, capsys):
    def lose_a_job(_arguments):
        raise BrokenPipeError(32, "Broken pipe")

    monkeypatch.setattr(cli, "dispatch", lose_a_job)
    assert cli.main(["bench"]) == 1
    assert "Broken pipe" in capsys.readouterr().err


def test_without_a_command_it_lists_them(capsys):
    assert cli.main([]) == 2
    assert cli.COMMANDS["audit"] in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    "command", ["audit lidc_sim", "explain RUN", "apply RUN --data lidc_sim", "tune se_hybrid"]
)
def test_a_file_is_no_output_folder(command, capsys):
    assert cli.main([*command.split(), "--out", __file__]) == 2
    assert "is a file" in capsys.readouterr().err


def test_a_network_given_for_its_recipe_is_told_how_to_write_one(tmp_path, capsys):
    (tmp_path / "net.py").write_text("class Net:\n    pass\n")
    assert cli.main(["bench", "--recipes", str(tmp_path / "net.py"), "--dry-run"]) == 2
    assert "models.own.OwnNetwork" in capsys.readouterr().err
