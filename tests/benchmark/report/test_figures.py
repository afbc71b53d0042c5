import base64
import re

import pandas as pd
import pytest
from PIL import Image

from benchmark.report import publish, publish_entries
from benchmark.report.entries import from_row
from benchmark.report.figures import drawing, render
from benchmark.runs import store
from benchmark.scoring.predictions import Rules
from tests.benchmark.report.made_up import write_row


def use_cores(monkeypatch, count):
    monkeypatch.setattr("joblib.cpu_count", lambda: count)


def test_figures_are_embedded_saved_and_drawn_only_when_they_change(tmp_path, monkeypatch):
    use_cores(monkeypatch, 2)
    rows = [
        write_row(
            tmp_path, name, dataset="../toy", measurements={"parameters": 10 ** (4 + 3 * power)}
        )
        for power, name in enumerate(["_net $\\oops{$", "other"])
    ]
    run = rows[0].runs[0].folder
    epochs = {"phase": ["gan", "frozen", "tuned"], "fid": [30, None, None]}
    epochs |= {name: [None, 0.6, 0.5] for name in ("train_loss", "val_loss", "val_auroc")}
    pd.DataFrame(epochs).to_csv(run / store.CURVES, index=False)
    for folder, colour in (("figures", "red"), ("pictures", "blue")):
        (run / folder).mkdir()
        Image.new("RGB", (4, 4), colour).save(run / folder / "Frequency_response.png")
    figures = tmp_path / "figures"
    figures.mkdir()
    (figures / "mine.png").write_text("a user's own")

    publish(rows, tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^#"][^"]*)"', report)
    embedded = {base64.b64decode(text.removeprefix("data:image/png;base64,")) for text in sources}
    assert embedded == {path.read_bytes() for path in figures.glob("toy-*.png")}
    assert (run / "figures" / "Frequency_response.png").read_bytes() in embedded
    assert (run / "pictures" / "Frequency_response.png").read_bytes() not in embedded
    assert "Frequency response." in report
    drawn = {path.stem.removeprefix("toy-") for path in figures.glob("*.pdf")}
    assert drawn == {"curves", "confusion", "forest", "training", "cost", "flow"}

    use_cores(monkeypatch, 1)
    redrawn, draw = [], render.render
    monkeypatch.setattr(render, "render", lambda *order: redrawn.append(order[0]) or draw(*order))
    publish(rows, tmp_path)
    assert redrawn == []
    (figures / "toy-cost.png").with_suffix(".pdf").unlink()
    publish_entries([from_row(row, Rules(0.99)) for row in rows], tmp_path)
    assert redrawn == ["curves", "confusion"]
    assert (figures / "toy-cost.pdf").is_file()
    publish(rows[1:], tmp_path)
    assert {path.name for path in figures.glob("*.png")} == {
        "toy-curves.png",
        "toy-flow.png",
        "toy-confusion.png",
        "mine.png",
    }


def test_a_users_picture_keeps_its_name_and_content(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "toy-confusion.pdf").write_text("mine")
    row = write_row(tmp_path, "net")
    for _ in range(2):
        publish([row], tmp_path)
        assert (tmp_path / "figures" / "toy-confusion.pdf").read_text() == "mine"
        assert [path.name for path in tmp_path.glob("figures/*confusion*.png")] == [
            "toy-confusion_.png"
        ]


def test_the_forest_plot_fills_the_marks_of_detectable_gaps():
    rows = [
        {"name": "near", "estimate": (-0.01, -0.05, 0.03), "detectable": False},
        {"name": "far", "estimate": (-0.2, -0.3, -0.1), "detectable": True},
    ]
    (axes,) = drawing.forest(rows, "best").axes
    marks = [line for line in axes.lines if line.get_marker() == "o"]
    assert [mark.get_xdata()[0] for mark in marks] == pytest.approx([-0.01, -0.2])
    assert [mark.get_markerfacecolor() == "white" for mark in marks] == [True, False]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["near", "far"]
