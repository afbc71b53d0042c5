import numpy as np
import pandas as pd
import pytest

from benchmark.report import publish
from benchmark.runs import store
from benchmark.scoring import froc, intervals, read_row, score
from tests.benchmark.report.made_up import results, write_run


def write_scans(folder, marks, nodules, excluded=()):
    """Everything lies on the x axis: marks are (scan, x, logit), findings (scan, x, diameter)."""
    split = pd.DataFrame(marks, columns=["patient", "coordX", "logit"])
    ids = [f"mark{index:05}" for index in split.index]
    split = split.assign(id=ids, group=split["patient"], part="test", coordY=0, coordZ=0)
    run = write_run(folder, split.assign(label=(split["coordX"] < 5).astype(int)))
    for name, findings in (("nodules.csv", nodules), ("excluded.csv", excluded)):
        rows = [(scan, x, 0, 0, diameter) for scan, x, diameter in findings]
        pd.DataFrame(rows, columns=froc.FINDING).to_csv(folder / name, index=False)
    return store.Row("luna16", "net", (run,))


def test_the_challenges_rules_on_a_worked_case(tmp_path):
    marks = [
        ("1.10", 1, 9),  # the first nodule's best mark
        ("1.10", 2, 8),  # its second mark, ignored
        ("1.10", 5, 7),  # on its edge, so a false positive
        ("1.10", 54, 6.5),  # in an excluded finding of unstated size, ignored
        ("1.1", 0, 5),  # the second nodule, though inside an excluded finding too
        ("1.1", 54, 5),  # a false positive that ties with it
        ("1.1", 70, 5),  # and another
    ]
    nodules = [("1.10", 0, 10), ("1.1", 0, 4), ("1.1", 200, 4), ("not tested", 0, 4)]
    row = write_scans(tmp_path / "run", marks, nodules, [("1.10", 50, -1), ("1.1", 0, 20)])
    publish([row], tmp_path)
    found = results(tmp_path)
    # Over two scans the curve runs through (0, 1/3), (0.5, 1/3) and (1.5, 2/3).
    expected = [1 / 3, 1 / 3, 1 / 3, 1 / 2, 2 / 3, 2 / 3, 2 / 3]
    values = [float(found["net", name]["value"]) for name in froc.FROC_METRICS]
    assert values == pytest.approx([np.mean(expected), *expected])
    assert (tmp_path / "figures" / "luna16-froc.png").is_file()


@pytest.mark.parametrize(("better_marks", "sensitivity"), [(99, 1), (100, 0)])
def test_a_scan_keeps_its_best_hundred_marks(tmp_path, better_marks, sensitivity):
    marks = [("a", 0, 1), ("a", 90, 0), *[("a", 50, 2)] * better_marks]
    row = write_scans(tmp_path / "run", marks, [("a", 0, 4)], [("a", 50, 4)])
    assert score(read_row(row)).metrics["cpm"].value == sensitivity


def test_a_resample_is_the_interpolated_curve_of_the_drawn_scans(tmp_path):
    rng = np.random.default_rng(0)
    scans = [f"scan{index:02}" for index in range(12)]
    marks = [
        (scan, x, rng.integers(8) + 4 * (x < 5)) for scan in scans for x in rng.uniform(0, 90, 15)
    ]
    predictions = read_row(write_scans(tmp_path / "run", marks, [(s, 0, 10) for s in scans]))
    result, (found,) = score(predictions), predictions.detections
    for resample, counts in enumerate(intervals.draw(12, 0, intervals.RESAMPLES).T[:5]):
        drawn = found.iloc[
            np.repeat(
                range(len(found)),
                found["patient"].map(dict(zip(scans, counts.astype(int), strict=True))),
            )
        ]
        expected = np.interp(froc.RATES, *froc.curve(drawn, 12)).mean()
        assert result.resampled["cpm"][resample] == pytest.approx(expected)
    assert result.metrics["cpm"].low < result.metrics["cpm"].value < result.metrics["cpm"].high
