"""LUNA16: a detector's candidates in chest CT, each a nodule or not."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from datamodules.manifest import Entry, Listing
from datamodules.readers import open_volume
from datamodules.readers.cases import AIR_HU, Case, cube_side
from datamodules.readers.formats import files_behind
from datamodules.readers.grid import Point
from datamodules.readers.orientation import Orientation
from datamodules.readers.stacks import Stack
from datamodules.sources.cards import Options
from datamodules.sources.named import Dataset, find_one, partial_if, zenodo
from datamodules.sources.paths import walk
from datamodules.utils.cache import Cache
from datamodules.utils.errors import InputError
from datamodules.utils.files import file_stamps
from datamodules.utils.keys import content_key, source_key
from datamodules.utils.processes import in_threads
from datamodules.utils.ranks import thirds

if TYPE_CHECKING:
    from pandas import DataFrame

SCANS = 888
LUNG_MASKS = "seg-lungs-LUNA16"
CANDIDATES = {"v1": "candidates.csv", "v2": "candidates_V2.csv"}
REFERENCE = {"nodules.csv": "annotations.csv", "excluded.csv": "annotations_excluded.csv"}
POSITION = ["coordX", "coordY", "coordZ"]
SLICES_FOR_INTENSITY = 8
SUBSET_MD5 = (
    "1065b0f42b8c25cf29260fd924a3c3a2",
    "2eda28bb123543074f5cd849499b87ff",
    "685b484b085bcdb81c525f3b1bf97c51",
    "54707e9e8954af29326eed60f38ea321",
    "98225ccb1a41fc434631f63f4284796a",
    "395ec714c4123cf213fb7b08f05ee9cc",
    "d162df1444a6f2674ab8273c7f9e1520",
    "e99b8921990d1414bb5e92130371e8a3",
    "38260ca9a8741888997bcebedfabc3f1",
    "e55c473bbeebd712eb2224a58998be8e",
)
FIRST_RECORD, SECOND_RECORD = 3723295, 4121926


class Luna16Options(Options):
    # v1 is the CLAHE paper's list, and v2 the challenge's.
    candidates: Literal["v1", "v2"] = "v1"
    # Negatives drawn for each positive.
    negatives: int = Field(default=1, ge=1)
    # `all` also scores every other candidate of the test scans, which FROC needs.
    score: Literal["balanced", "all"] = "balanced"


@dataclass(frozen=True, slots=True)
class Candidate:
    """The axial patch around a point of a scan. Without a side, the whole slice."""

    scan: Path
    point_mm: Point
    side_mm: float | None
    orientation: Orientation = "standard"

    @property
    def whole_slice(self) -> "Candidate":
        return replace(self, side_mm=None)

    def paths(self) -> list[Path]:
        return files_behind(self.scan)

    def read(self) -> Case:
        volume = open_volume(self.scan, self.orientation)
        column, row, depth = map(round, volume.voxel(self.point_mm))
        if self.side_mm is None:
            plane = np.maximum(volume.plane(depth), AIR_HU).astype(np.float32)
            return Case(plane, volume.spacing, point=(column, row), is_ct=True)
        down, across = (round(self.side_mm / 2 / spacing) for spacing in volume.spacing or (1, 1))
        top, left = max(row - down, 0), max(column - across, 0)
        inside = volume.plane(depth)[top : row + down + 1, left : column + across + 1]
        patch = np.full((2 * down + 1, 2 * across + 1), AIR_HU, np.float32)
        top, left = top - row + down, left - column + across
        patch[top : top + inside.shape[0], left : left + inside.shape[1]] = inside
        stack = None
        if volume.grid and volume.spacing and volume.shape[0] > 1:
            centre = np.array([depth, row, column])
            stack = partial(Stack.of_grid, volume.grid, volume.plane, None, volume.spacing, centre)
        patch = np.maximum(patch, AIR_HU)
        return Case(patch, volume.spacing, point=(across, down), is_ct=True, stack=stack)


def read(folder: Path, options: Luna16Options) -> Listing:
    headers = [path for files in walk(folder, (".mhd",)) for path in files]
    masks = {path.stem: path for path in headers if path.parent.name == LUNG_MASKS}
    scans = {
        path.stem: path
        for path in headers
        if path.parent.name != LUNG_MASKS and files_behind(path)[1].is_file()
    }
    table = _table(find_one(folder, CANDIDATES[options.candidates]), "class", scans)
    table["drawn"] = _draw(table, options.negatives)
    reference = {}
    if options.score == "all":
        for name, published in REFERENCE.items():
            reference[name] = _table(find_one(folder, published), "diameter_mm", scans)
    else:
        table = table[table["drawn"]]
    metadata = _intensities(scans, masks) if scans.keys() <= masks.keys() else {}
    folds = {uid: _subset(path) for uid, path in scans.items()}
    side = cube_side(options.field_of_view)
    nothing: dict[str, str] = {}  # one for all: there may be 755,000 entries
    in_scan_order = table.sort_values("seriesuid", kind="stable")  # so each is opened once
    entries = [
        Entry(
            id=f"c{row}",
            patient=uid,
            label=int(label),
            origin=Candidate(scans[uid], point := (x, y, z), side),
            fold=folds[uid],
            covariates=nothing,
            metadata=metadata.get(uid, nothing),
            coordinates=point,
            test_only=not drawn,
        )
        for row, uid, x, y, z, label, drawn in in_scan_order.itertuples()
    ]
    return Listing(
        entries=entries,
        subgroups=("intensity",) if metadata else (),
        marks=partial_if(len(scans) < SCANS),
        crop="lesion",
        patches=True,
        reference=reference,
    )


def _table(path: Path, last: str, scans: dict[str, Path]) -> "DataFrame":
    """One of the publisher's lists of points, for the scans that are here."""
    import pandas as pd

    kinds = {"seriesuid": "category", **dict.fromkeys([*POSITION, last], float)}
    try:
        table = pd.read_csv(path, usecols=list(kinds), dtype=kinds)[list(kinds)]
        if table.isna().any(axis=None):
            raise ValueError("a row is incomplete")
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Restore the publisher's file.") from error
    return table[table["seriesuid"].isin(scans)]


def _draw(table: "DataFrame", per_positive: int) -> np.ndarray:
    """Every positive, and negatives taken from each scan in turn, so that none is left out."""
    drawn = table["class"] == 1
    shuffled = table[~drawn].sample(frac=1, random_state=0)
    turn = shuffled.groupby("seriesuid", observed=True).cumcount().sort_values(kind="stable")
    drawn[turn.index[: max(per_positive * drawn.sum(), (turn == 0).sum())]] = True
    return drawn.to_numpy()


def _subset(scan: Path) -> int | None:
    found = re.fullmatch(r"subset(\d)", scan.parent.name)
    return int(found[1]) if found else None


def _intensities(scans: dict[str, Path], masks: dict[str, Path]) -> dict[str, dict[str, str]]:
    """Thirds of the scans by their lungs' mean HU: Eq. 1 of the CLAHE paper."""
    code = source_key(Path(__file__))

    def lung_mean(uid: str) -> float:
        stamps = file_stamps([*files_behind(scans[uid]), *files_behind(masks[uid])])
        key = content_key(uid, stamps, code)
        return Cache("luna16").get(key, lambda: _lung_mean(scans[uid], masks[uid]))

    means = np.array(list(in_threads(lung_mean, list(scans), "Measuring lungs")))
    groups = thirds(means, means).tolist()
    return {uid: {"intensity": group} for uid, group in zip(scans, groups, strict=True)}


def _lung_mean(scan_path: Path, mask_path: Path) -> float:
    try:
        scan, mask = open_volume(scan_path, "stored"), open_volume(mask_path, "stored")
        with_lung = [index for index in range(mask.shape[0]) if mask.plane(index).any()]
        chosen = with_lung[:: max(1, len(with_lung) // SLICES_FOR_INTENSITY)]
        return float(np.concatenate([scan.plane(i)[mask.plane(i) > 0] for i in chosen]).mean())
    except (RuntimeError, IndexError, ValueError) as error:
        raise InputError(
            f"{mask_path} does not fit its scan. Unpack {LUNG_MASKS} again."
        ) from error


DATASET = Dataset(
    name="luna16",
    modality="chest CT",
    task="nodule present",
    expected="888 of LIDC's scans, with 551,065 candidates of which 1,351 are nodules",
    licence="CC BY 4.0",
    citation="Setio et al., LUNA16, doi:10.5281/zenodo.3723295",
    landmark="candidates*.csv",
    read=read,
    options=Luna16Options,
    size="125 GB (66 GB to download)",
    # The small files go first, so that an unfinished download is a partial copy that runs.
    remotes=(
        zenodo(FIRST_RECORD, "annotations.csv"),
        zenodo(FIRST_RECORD, "candidates.csv"),
        zenodo(FIRST_RECORD, "candidates_V2.zip"),
        zenodo(FIRST_RECORD, "evaluationScript.zip"),
        zenodo(FIRST_RECORD, f"{LUNG_MASKS}.zip"),
        *(
            zenodo(FIRST_RECORD if number < 7 else SECOND_RECORD, f"subset{number}.zip", md5)
            for number, md5 in enumerate(SUBSET_MD5)
        ),
    ),
)
