"""Radiomic features of many samples: on every core, and once for each content."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import joblib
import numpy as np

from datamodules.caching import lock
from datamodules.cases import read_case
from datamodules.errors import InputError
from datamodules.manifest import Sample
from datamodules.storage import cache_folder, content_key, source_key
from models.cdlr import agreement, arrays, radiomic
from models.cdlr.radiomic import Radiomics
from models.processes import follow_parent

Outline = Literal["first", "second", "perturbed"]

# About a second's work, which is what starting a worker costs.
IMAGES_A_WORKER = 64
ICC_SAMPLES, FEWEST_SECOND_MASKS = 30, 10


def table(samples: Sequence[Sample], settings: Radiomics, outline: Outline = "first") -> np.ndarray:
    """A row a sample, in the order of `radiomic.feature_names`."""
    if lacking := [sample.mention for sample in samples if not sample.facts.has_mask]:
        raise InputError(f"{lacking[0]} has no mask. Radiomics needs one for every case.")
    folder = cache_folder("radiomics") / content_key(asdict(settings), outline, _code())
    with lock(folder):
        rows = {sample.content: arrays.load(_file(folder, sample)) for sample in samples}
        missing = list({s.content: s for s in samples if rows[s.content] is None}.values())
        work = partial(_extract, settings=settings, outline=outline, folder=folder)
        workers = min(joblib.cpu_count(), len(missing) * settings.images // IMAGES_A_WORKER)
        if workers > 1:
            print(f"Extracting {settings.count} features of {len(missing)} lesions", flush=True)
        fresh = _in_processes(work, missing, workers) if workers > 1 else map(work, missing)
        rows |= {sample.content: row for sample, row in zip(missing, fresh, strict=True)}
    return np.array([rows[sample.content] for sample in samples])


def repeatability(samples: Sequence[Sample], settings: Radiomics) -> tuple[np.ndarray, Outline]:
    """Each feature's ICC on 30 of these samples, and where their other outline came from."""
    # A digest's order is random, yet much the same in every fold, which can then share the work.
    shuffled = sorted(samples, key=lambda sample: sample.content)
    read_twice = [sample for sample in shuffled if sample.facts.has_second_mask]
    outline: Outline = "second" if len(read_twice) >= FEWEST_SECOND_MASKS else "perturbed"
    chosen = (read_twice if outline == "second" else shuffled)[:ICC_SAMPLES]
    ratings = np.stack([table(chosen, settings), table(chosen, settings, outline)], axis=1)
    return np.ma.filled(agreement.icc(np.ma.masked_invalid(ratings)), np.nan), outline


@cache
def _code() -> str:
    names = ("radiomic.py", "calculators.py", "agreement.py")
    files = map(Path(__file__).with_name, names)
    return content_key(source_key(*files), version("pyradiomics-bhklab"))


def _file(folder: Path, sample: Sample) -> Path:
    return folder / f"{sample.content}.npy"


def _extract(sample: Sample, settings: Radiomics, outline: Outline, folder: Path) -> np.ndarray:
    try:
        case = read_case(sample)
        if outline == "second":
            case = replace(case, mask=case.second_mask)
        elif outline == "perturbed":
            assert case.mask is not None
            case = replace(case, mask=agreement.perturb(case.mask))
        row = np.array(list(radiomic.extract(case, settings).values()))
    except InputError as error:
        raise InputError(f"{sample.mention}: {error}.") from error
    arrays.save(_file(folder, sample), row)
    return row


def _in_processes(
    work: Callable[[Sample], np.ndarray], samples: list[Sample], workers: int
) -> list[np.ndarray]:
    # Spawned, since a fork would inherit the locks of torch's and ITK's threads.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        return list(pool.map(work, samples, chunksize=2))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """One thread a worker."""
    import SimpleITK as sitk
    from threadpoolctl import threadpool_limits

    follow_parent()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    threadpool_limits(1)
