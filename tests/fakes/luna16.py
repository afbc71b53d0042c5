"""LUNA16's layout: 20 scans in ten subsets, each with 2 nodules and 6 other candidates.

Every fifth scan is stored with x and y reversed. Each has one nodule that no candidate marks.
"""

import numpy as np

from tests.fakes.pictures import write_csv
from tests.fakes.volumes import save_itk

SHAPE, SPACING = (10, 64, 64), (1.25, 1.25, 5.0)
POSITION = ["seriesuid", "coordX", "coordY", "coordZ"]


def write(folder):
    random = np.random.default_rng(0)
    candidates, nodules, excluded = [], [], []
    rows, columns = np.indices(SHAPE[1:])
    for number in range(20):
        uid = f"1.3.6.1.4.1.14519.5.2.1.6279.6001.{100 + number}"
        sign = -1 if number % 5 == 0 else 1
        origin = (-40.0 * sign, -30.0 * sign, -200.0)
        scan = random.normal(-880 + 4 * number, 30, SHAPE).astype(np.int16)
        for depth in range(9):  # a finding in each slice
            column, row = random.integers(12, 52, 2)
            steps = np.array([column * sign, row * sign, depth]) * SPACING
            place = [uid, *(steps + origin).tolist()]
            is_nodule = depth < 3
            scan[depth][np.hypot(rows - row, columns - column) < (6 if is_nodule else 2)] = 40
            nodules += [[*place, 9.0]] * is_nodule
            excluded += [[*place, -1]] * (depth == 3)
            candidates += [[*place, int(is_nodule)]] * (depth > 0)
        geometry = (SPACING, origin, (sign, 0, 0, 0, sign, 0, 0, 0, 1))
        save_itk(folder / f"subset{number % 10}" / f"{uid}.mhd", scan, *geometry)
        lungs = np.where(scan < -500, 3, 0).astype(np.int16)
        save_itk(folder / "seg-lungs-LUNA16" / f"{uid}.mhd", lungs, *geometry, compress=True)
    write_csv(folder / "candidates.csv", [*POSITION, "class"], candidates)
    write_csv(folder / "candidates_V2.csv", [*POSITION, "class"], candidates[:-1])
    write_csv(folder / "annotations.csv", [*POSITION, "diameter_mm"], nodules)
    script = folder / "evaluationScript" / "annotations"
    write_csv(script / "annotations_excluded.csv", [*POSITION, "diameter_mm"], excluded)
    return folder
