"""Keeps every test away from the user's cache, data and network, and makes training tiny."""

import os

import pytest

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side
os.environ["HF_HUB_OFFLINE"] = "1"
if not os.environ.get("NODULEBENCH_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for variable in ("NODULEBENCH_CACHE", "NODULEBENCH_DATA", "NODULEBENCH_WEIGHTS"):
            patch.setenv(variable, str(tmp_path_factory.mktemp(variable.lower())))
        yield


@pytest.fixture
def tiny(monkeypatch):
    """Tiny backbones under the real names, sweeps in this process, and no report figures."""
    from tests.tiny import shrink

    shrink(monkeypatch)


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """A data card with masks, covariates, and twice as many benign cases as malignant ones."""
    from tests.tiny import write_unbalanced

    return write_unbalanced(tmp_path_factory.mktemp("cases"))


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing takes seconds, so most tests get each figure's caption in its place."""
    monkeypatch.setattr(
        "benchmark.report.figures.gallery.Gallery.draw", lambda _, board, plot: plot.caption
    )
