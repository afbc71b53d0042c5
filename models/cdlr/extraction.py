"""Radiomic features of many samples: on every core, and once for each content."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from importlib.metadata import version
from typing import Literal

import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from datamodules.manifest import Sample
from datamodules.readers.cases import read_case
from datamodules.utils.cache import ARRAY, Cache
from datamodules.utils.errors import InputError
from datamodules.utils.keys import code_key, content_key
from datamodules.utils.processes import follow_parent
from models.cdlr import agreement, radiomic
from models.cdlr.radiomic import Radiomics

Reader = Literal["first", "second", "perturbed"]

# About a second's work, which is what starting a worker costs.
IMAGES_PER_WORKER = 64
CACHE = Cache("radiomics", ARRAY)
ICC_SAMPLES, MIN_SECOND_MASKS = 30, 10


def table(samples: Sequence[Sample], settings: Radiomics, outline: Reader = "first") -> np.ndarray:
    """One row per sample, in the order of `radiomic.feature_names`."""
    if lacking := [sample.mention for sample in samples if not sample.facts.has_mask]:
        raise InputError(f"{lacking[0]} has no mask. Radiomics needs one for every case.")
    prefix = content_key(asdict(settings), outline, code_key(__name__), _library_version())
    with CACHE.lock(prefix):
        rows = {sample.content: CACHE.load(f"{prefix}/{sample.content}") for sample in samples}
        missing = list({s.content: s for s in samples if rows[s.content] is None}.values())
        work = partial(_extract, settings=settings, outline=outline, prefix=prefix)
        workers = min(joblib.cpu_count(), len(missing) * settings.images // IMAGES_PER_WORKER)
        if workers > 1:
            print(f"Extracting {settings.count} features of {len(missing)} lesions", flush=True)
        fresh = _in_processes(work, missing, workers) if workers > 1 else map(work, missing)
        rows |= {sample.content: row for sample, row in zip(missing, fresh, strict=True)}
    return np.array([rows[sample.content] for sample in samples])


def repeatability(samples: Sequence[Sample], settings: Radiomics) -> tuple[np.ndarray, Reader]:
    """Each feature's ICC on 30 of these samples, and where their other outline came from."""
    # A digest's order is random, yet much the same in every fold, which can then share the work.
    shuffled = sorted(samples, key=lambda sample: sample.content)
    read_twice = [sample for sample in shuffled if sample.facts.has_second_mask]
    outline: Reader = "second" if len(read_twice) >= MIN_SECOND_MASKS else "perturbed"
    chosen = (read_twice if outline == "second" else shuffled)[:ICC_SAMPLES]
    ratings = np.stack([table(chosen, settings), table(chosen, settings, outline)], axis=1)
    return np.ma.filled(agreement.icc(np.ma.masked_invalid(ratings)), np.nan), outline


@cache
def _library_version() -> str:
    return version("pyradiomics-bhklab")


def _extract(sample: Sample, settings: Radiomics, outline: Reader, prefix: str) -> np.ndarray:
    try:
        case = read_case(sample.origin)
        if outline == "second":
            case = replace(case, mask=case.second_mask)
        elif outline == "perturbed":
            assert case.mask is not None
            case = replace(case, mask=agreement.perturb(case.mask))
        row = np.array(list(radiomic.extract(case, settings).values()))
    except InputError as error:
        raise InputError(f"{sample.mention}: {error}.") from error
    CACHE.save(f"{prefix}/{sample.content}", row)
    return row


def _in_processes(
    work: Callable[[Sample], np.ndarray], samples: list[Sample], workers: int
) -> list[np.ndarray]:
    # Not forks, which would inherit the locks of torch's and ITK's threads. Unlike
    # multiprocessing's spawn, loky does not run the caller's script again.
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        return list(pool.map(work, samples, chunksize=2))
    finally:
        pool.shutdown(kill_workers=True)


def _start_worker() -> None:
    """One thread per worker."""
    import SimpleITK as sitk
    from threadpoolctl import threadpool_limits

    follow_parent()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    threadpool_limits(1)
