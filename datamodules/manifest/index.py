"""Open each image once, and remember what it showed for as long as its files do not change."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from datamodules.manifest import Entry, Facts
from datamodules.readers.cases import (
    Box,
    Case,
    cube_side,
    grey_range,
    own_range,
    read_case,
    to_levels,
)
from datamodules.readers.crops import fixed_side, lesion_frame
from datamodules.utils.cache import Cache
from datamodules.utils.errors import InputError
from datamodules.utils.files import file_stamps
from datamodules.utils.keys import content_key, source_key
from datamodules.utils.processes import in_threads

THUMBNAIL_SIDE = 16
INDEX = Cache("index")


class MissingFileError(InputError):
    """A case's image or mask is not there."""


@cache
def reading_code() -> str:
    """The key of the code that turns files into cases."""
    package = Path(__file__).parents[1]
    sources = sorted(file for file in package.glob("sources/*.py") if file.name != "download.py")
    return source_key(Path(__file__), package / "readers", *sources)


def inspect_all(entries: Sequence[Entry], index_name: str) -> list[Facts | InputError]:
    """Each entry's facts, or what is wrong with it."""
    opened = iter(_inspect_cached([entry for entry in entries if not entry.test_only], index_name))
    scans: dict[str, str] = {}
    return [_unopened(entry, scans) if entry.test_only else next(opened) for entry in entries]


def _unopened(entry: Entry, scans: dict[str, str]) -> Facts:
    """One of up to a million candidates, known by its scan's files and its position."""
    if entry.patient not in scans:
        stamps = [stamp[:2] for stamp in file_stamps(entry.origin.paths())]
        scans[entry.patient] = content_key(
            reading_code(), stamps, entry.window, entry.field_of_view
        )
    content = f"{scans[entry.patient]}{entry.coordinates}"
    return Facts(content, picture=content, place="centre")


def _inspect_cached(entries: Sequence[Entry], index_name: str) -> list[Facts | InputError]:
    keys = [entry_key(entry) for entry in entries]
    with INDEX.lock(index_name):
        known = {key: Facts(*values) for key, values in (INDEX.load(index_name) or {}).items()}
        fresh = {
            key: entry
            for key, entry in zip(keys, entries, strict=True)
            if isinstance(key, str) and key not in known
        }
        outcomes = in_threads(_inspect, list(fresh.values()), "Reading images")
        found = {key: outcome for outcome, key in zip(outcomes, fresh, strict=True)} | known
        results = [found[key] if isinstance(key, str) else key for key in keys]
        if fresh:
            sound = {k: r for k, r in zip(keys, results, strict=True) if isinstance(r, Facts)}
            INDEX.save(index_name, sound)
    return results


def entry_key(entry: Entry) -> str | InputError:
    try:
        stamps = file_stamps(entry.origin.paths())
    except OSError as error:
        kind = (
            MissingFileError
            if isinstance(error, FileNotFoundError | NotADirectoryError)
            else InputError
        )
        return kind(f"{error.filename}: {error.strerror}. Correct the path")
    settings = (repr(entry.origin), entry.window, entry.field_of_view)
    return content_key(reading_code(), settings, stamps)


def _inspect(entry: Entry) -> Facts | InputError:
    try:
        return _facts(read_case(entry.origin), entry)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the pixels


def _facts(case: Case, entry: Entry) -> Facts:
    import cv2

    shape = case.pixels.shape
    if not np.isfinite(case.pixels).all():
        raise InputError("the image holds NaN or infinite values. Export it again")
    boxes = [box.within(shape) for box in case.boxes]
    if any(min(box.width, box.height) <= 0 for box in boxes):
        raise InputError(f"the box is outside the image of {shape[1]}x{shape[0]}. Correct it")
    window, scaling = grey_range(case, entry.window)
    grey = to_levels(case.pixels, window)
    small = cv2.resize(grey.astype(np.float32), (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    region = case.region()
    if region is not None and not boxes:
        boxes = [Box.around(region)]
    masks = [digest(np.packbits(m)) for m in (case.mask, case.second_mask) if m is not None]
    settings = (case.spacing, case.boxes, case.point, case.is_ct, window, entry.field_of_view)
    frame = lesion_frame(case, region, entry.window, entry.field_of_view)
    return Facts(
        content=content_key(digest(case.pixels), masks, settings),
        picture=digest(grey),
        rows=shape[0],
        columns=shape[1],
        scaling=scaling,
        thumbnail=to_levels(small, own_range(small)).tobytes().hex(),
        has_mask=case.mask is not None,
        has_second_mask=case.second_mask is not None,
        place=str(case.point or [tuple(box) for box in boxes] or ""),
        lesion_side=min((min(box.width, box.height) for box in boxes), default=None),
        lesion_pixels=0 if region is None else int(region.sum()),
        lesion_mean=None if region is None else float(case.pixels[region].mean(dtype=float)),
        spacing=case.spacing and list(case.spacing),
        is_ct=case.is_ct,
        has_fixed_crop=bool(frame and fixed_side(case, entry.window, entry.field_of_view)),
        crop_padding=1 - frame.within(shape).area / frame.area if frame else 0.0,
        mask_may_be_turned=case.mask_may_be_turned,
        box_clipped=any(box.leaves(shape) for box in case.boxes),
        from_volume=case.from_volume,
        header_patient=case.header_patient and content_key(case.header_patient),
        has_volume=case.stack is not None,
        cube_padding=case.stack().padding(cube_side(entry.field_of_view)) if case.stack else 0.0,
    )


def digest(array: np.ndarray) -> str:
    return hashlib.sha256(str(array.shape).encode() + array.tobytes()).hexdigest()[:20]
