import pytest

from tests.benchmark.report.made_up import read_csv


@pytest.fixture
def table(tmp_path, capsys):
    """Runs `nodulebench table`, and returns what it printed, unwrapped, and its verdicts."""
    from benchmark.cli import main

    def run(*arguments, status=0):
        out = tmp_path / "out"
        capsys.readouterr()
        code = main(["table", *map(str, arguments), "--out", str(out)])
        printed = capsys.readouterr()
        text = " ".join((printed.out + printed.err).split())
        assert code == status, text
        path = out / "verdicts.csv"
        cells = read_csv(path) if path.exists() else []
        return text, {(cell["row"], cell["metric"]): cell for cell in cells}

    return run
