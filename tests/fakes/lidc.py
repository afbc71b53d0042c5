"""LIDC-IDRI's layouts: 16 benign and 16 malignant nodules under their real series UIDs.

A series is its nodule's slice and a decoy above it, which has the lower name and number.
"""

from collections import Counter

import numpy as np

from datamodules.sources.lidc_annotations import CohortOptions, cohort, fill
from tests.fakes.volumes import save_ct_slice

LAYOUTS = (
    "LIDC-IDRI/{patient}/01-01-2000-NA-NA-30178/3000566.000000-NA-03192",  # TCIA
    "lidc_idri/{patient}/1.2.3/CT_{series}",  # IDC
    "{series}",
)


def nodules():
    listed = cohort(CohortOptions())
    counts = Counter(nodule.patient for nodule, _ in listed)
    alone = [(nodule, label) for nodule, label in listed if counts[nodule.patient] == 1]
    return [pair for label in (0, 1) for pair in [one for one in alone if one[1] == label][:16]]


def write(folder):
    random = np.random.default_rng(0)
    for number, (nodule, _) in enumerate(nodules()):
        place = folder / LAYOUTS[number % 3].format(patient=nodule.patient, series=nodule.series)
        lung = random.integers(-900, -800, (512, 512), dtype=np.int16)
        lung[:4] = -3024
        picture = np.where(fill(nodule.outline, lung.shape), 40, lung)
        save_ct_slice(place / "1-1.dcm", lung, nodule.z + 2.5, nodule.series, 1, nodule.spacing)
        save_ct_slice(place / "1-2.dcm", picture, nodule.z, nodule.series, 2, nodule.spacing)
        (place / "069.xml").write_text("<LidcReadMessage/>")
    return folder
