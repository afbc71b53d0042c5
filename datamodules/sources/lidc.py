"""LIDC-IDRI: chest CT as DICOM. Each nodule is the slice with its largest outline."""

import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datamodules.manifest import Entry, Exclusion, Listing
from datamodules.manifest.index import file_stamps, reading_code
from datamodules.readers import open_volume
from datamodules.readers.cases import AIR_HU, Case
from datamodules.readers.orientation import Orientation, Turn
from datamodules.sources.lidc_annotations import CohortOptions, cohort, fill
from datamodules.sources.named import Dataset, partial_if
from datamodules.sources.paths import walk
from datamodules.utils.cache import Cache
from datamodules.utils.errors import InputError
from datamodules.utils.keys import content_key
from datamodules.utils.processes import in_threads

# The closest slices are 0.45 mm apart.
SAME_SLICE_MM = 0.2


@dataclass(frozen=True, slots=True)
class OutlinedSlice:
    file: Path
    outline: str
    second_outline: str
    orientation: Orientation = "standard"

    def paths(self) -> list[Path]:
        return [self.file]

    def read(self) -> Case:
        turn = Turn.to(self.orientation, open_volume(self.file, "stored"))
        volume = turn.volume()
        # Outside their circular field, scanners pad with values of -2000 and below.
        pixels = np.maximum(volume.plane(0), AIR_HU).astype(np.float32)
        mask, second = (
            turn.array(fill(text, turn.source.shape[1:])[None])[0] if text else None
            for text in (self.outline, self.second_outline)
        )
        if mask is None or not mask.any():
            raise InputError(f"{self.file} is too small for its outline. Restore the original")
        return Case(pixels, volume.spacing, mask, second, is_ct=True)


def read(folder: Path, options: CohortOptions) -> Listing:
    nodules = cohort(options)
    slices = _find_slices(folder, {nodule.series for nodule, _ in nodules})
    entries, lacking, repeated = [], [], 0
    for nodule, label in nodules:
        found = [
            (n, file) for z, n, file in slices[nodule.series] if abs(z - nodule.z) < SAME_SLICE_MM
        ]
        if slices[nodule.series] and not found:
            lacking.append(nodule.id)
        repeated += len(found) > 1
        if found:
            # Of two slices at one height pylidc keeps the lower number, and the outlines follow it.
            origin = OutlinedSlice(min(found)[1], nodule.outline, nodule.second_outline)
            entries.append(Entry(id=nodule.id, patient=nodule.patient, label=label, origin=origin))
    twice = f"{repeated} nodules' slices are there twice; the lower instance number was used."
    return Listing(
        entries=entries,
        marks=partial_if(len(entries) < len(nodules)),
        crop="lesion",
        excluded=Exclusion.of("their series lacks their slice", lacking),
        notes=(twice,) if repeated else (),
    )


def _find_slices(folder: Path, wanted: set[str]) -> dict[str, list[tuple[float, int, Path]]]:
    """Each series' slices, from their headers: every archive names and orders files its own way."""
    settings = content_key(reading_code(), sorted(wanted))

    def headers(files: list[Path]) -> list[list]:
        key = content_key(settings, [file.name for file in files], file_stamps(files))
        return Cache("lidc").get(key, lambda: _locate(files, wanted))

    folders = list(walk(folder, (".dcm",)))
    slices = defaultdict(list)
    for places, files in zip(in_threads(headers, folders, "Finding series"), folders, strict=True):
        for index, series, z, number in places:
            slices[series].append((z, number, files[index]))
    return slices


def _locate(files: list[Path], wanted: set[str]) -> list[tuple[int, str, float, int]]:
    from datamodules.readers.dicom.places import locate_slice

    first, last = locate_slice(files[0]), locate_slice(files[-1])
    if first and last and first[0] == last[0] and first[0] not in wanted:
        return []  # a series outside the cohort
    return [(index, *place) for index, place in enumerate(map(locate_slice, files)) if place]


def fetch(folder: Path) -> None:
    """Download the default cohort's series from the Imaging Data Commons."""
    try:
        from idc_index import IDCClient
    except ImportError as error:
        raise InputError("Downloading lidc needs idc-index. Run: pip install idc-index") from error

    client = IDCClient()
    counts = client.index.set_index("SeriesInstanceUID")["instanceCount"]
    draft = folder / ".incoming"
    for series, patient in {n.series: n.patient for n, _ in cohort(CohortOptions())}.items():
        target = folder / patient / series
        if target.is_dir():
            continue
        for _ in range(3):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            client.download_dicom_series(series, str(draft), dirTemplate=None)
            # idc-index raises nothing when a transfer fails.
            if len(list(draft.glob("*.dcm"))) == counts[series]:
                break
        else:
            raise OSError(f"The series of {patient} did not arrive whole. Run the command again.")
        target.parent.mkdir(exist_ok=True)
        draft.rename(target)


DATASET = Dataset(
    name="lidc",
    modality="chest CT",
    task="malignancy",
    expected="781 benign and 292 malignant nodules of 581 patients",
    licence="CC BY 3.0",
    citation="Armato et al., LIDC-IDRI, doi:10.7937/K9/TCIA.2015.LO9QL9SX",
    landmark="*.dcm",
    read=read,
    options=CohortOptions,
    size="76 GB",
    fetch=fetch,
)
