import pytest

from benchmark.report.figures.gallery import Gallery


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing takes seconds, so most tests get each figure's caption in its place."""
    monkeypatch.setattr(Gallery, "draw", lambda self, board, plot: plot.caption)
