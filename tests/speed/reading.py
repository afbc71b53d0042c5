"""Checking and preparing CT scans of real size from a cold cache, against reading them whole."""

import numpy as np
import SimpleITK as sitk

from datamodules import sources
from datamodules.preprocess.prepare import View, prepare
from tests.fakes import lidc
from tests.fakes.luna16 import POSITION
from tests.fakes.pictures import write_csv
from tests.fakes.volumes import save_ct_slice, save_itk
from tests.speed.timing import Result, seconds

SCANS, SLICES = 4, 200


def write_lidc(folder, volume):
    series = []
    for nodule, _ in lidc.nodules()[:: 32 // SCANS]:
        series.append(folder / nodule.series)
        for number, pixels in enumerate(np.roll(volume, len(series), axis=0)):
            z = nodule.z + 1.25 * (number - SLICES // 2)
            save_ct_slice(
                series[-1] / f"{number}.dcm", pixels, z, nodule.series, number, nodule.spacing
            )
    return lambda: [
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(s))) for s in series
    ]


def write_luna16(folder, volume):
    scans, candidates = [], []
    for number in range(SCANS):
        uid = f"1.3.6.{number}"
        scans.append(save_itk(folder / "subset0" / f"{uid}.mhd", np.roll(volume, number, axis=1)))
        candidates += [[uid, 100 + 80 * n, 200, 30 + 40 * n, n % 2] for n in range(4)]
    write_csv(folder / "candidates.csv", [*POSITION, "class"], candidates)
    nodules = [[*row[:4], 9.0] for row in candidates if row[4]]
    write_csv(folder / "annotations.csv", [*POSITION, "diameter_mm"], nodules)
    return lambda: [sitk.ReadImage(str(scan)) for scan in scans]


def measure(folder):
    volume = np.random.default_rng(0).integers(-1000, 400, (SLICES, 512, 512), dtype=np.int16)
    results = []
    for name, write in (("lidc", write_lidc), ("luna16", write_luna16)):
        # The first copy pays for imports, which a data set of real size pays once in 600 scans.
        for copy in (0, 1):
            read_whole = write(folder / f"{name}{copy}", volume + copy)
            data = f"{name}={folder / f'{name}{copy}'}"
            product = seconds(lambda data=data: prepare(sources.load(data), View(224)))
        work = f"Preparing {SCANS} {name} scans of {SLICES} slices"
        results.append(Result(work, product, seconds(read_whole), "reading them whole", 3))
    return results
