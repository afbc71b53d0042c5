"""Radiomics from a cold cache, against a serial loop over pyradiomics' own extractor."""

import logging

import numpy as np
import SimpleITK as sitk

from datamodules import sources
from datamodules.readers.cases import read_case
from models.cdlr import extraction
from models.cdlr.radiomic import LOG_SIGMAS, Radiomics
from tests.fakes.pictures import lesion, save, write_csv
from tests.speed.timing import Result, seconds

LESIONS, SHAPE = 64, (320, 400)


def measure(folder):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    rows = [(f"image{n}.png", f"mask{n}.png", n % 2) for n in range(LESIONS)]
    for number, (*names, label) in enumerate(rows):
        for name, picture in zip(names, lesion(number, label, SHAPE), strict=True):
            save(folder / name, picture)
    table = write_csv(folder / "cases.csv", ["image", "mask", "label"], rows)
    samples, settings = sources.load(str(table)).samples, Radiomics.within("2d", 32, None)

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(
        binCount=settings.bins, sigma=LOG_SIGMAS, additionalInfo=False
    )
    extractor.enableImageTypes(**{name: {} for name in settings.filters})
    extractor.enableFeatureClassByName("shape2D")

    def serial_loop():
        for case in (read_case(sample.origin) for sample in samples):
            extractor.execute(*map(sitk.GetImageFromArray, (case.pixels, np.uint8(case.mask))))

    work = f"{settings.count:,} radiomic features of {LESIONS} lesions"
    product = seconds(lambda: extraction.table(samples, settings))
    return [Result(work, product, seconds(serial_loop), "a serial pyradiomics loop", reach=1.7)]
