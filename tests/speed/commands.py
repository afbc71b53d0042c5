"""Commands that should answer at once, and memory as the data grow."""

import os
import subprocess

from tests.speed.subset import write_subset
from tests.speed.timing import NODULEBENCH, Result, call, seconds


def peak_megabytes(table, out):
    """Of one `lightning fit` that meets every image, the mapped cache included."""
    options = [
        f"--data.source={table}",
        f"--out={out}",
        "--budget.epochs=1",
        "--budget.image_size=32",
    ]
    command = [NODULEBENCH, "fit", "--config=recipes/resnet50.yaml", *options]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def measure(folder):
    small, large = (
        peak_megabytes(write_subset(folder / f"{n}", n, n // 5), folder / "fits")
        for n in (100, 1000)
    )
    return [
        Result("nodulebench --help", seconds(lambda: call(NODULEBENCH, "--help")), None, "", 0.5),
        Result("nodulebench datasets", seconds(lambda: call(NODULEBENCH, "datasets")), None, "", 2),
        Result("Peak memory, 1,400 images over 140", large / small, None, "", 1.5, unit="x"),
    ]
