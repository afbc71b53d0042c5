"""Digests of all that a view shows. A sample's own covers only its grey slice."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from datamodules.manifest import Manifest, Sample
from datamodules.manifest.index import INDEX, digest, entry_key
from datamodules.preprocess.cubes import read_block, stack_of
from datamodules.preprocess.views import View
from datamodules.readers.cases import cube_side, reading
from datamodules.utils.errors import InputError
from datamodules.utils.keys import code_key, content_key
from datamodules.utils.processes import in_threads


def contents(manifest: Manifest, view: View) -> list[str]:
    """One per sample, under a resolved view."""
    if view.layout == "grey":
        return [sample.content for sample in manifest.samples]
    return _beyond_grey_slices(manifest, view.is_cube)


def fingerprint(manifest: Manifest, view: View) -> str:
    """The manifest's own, with whatever else a resolved view shows."""
    own = manifest.fingerprint()
    return own if view.layout == "grey" else content_key(own, contents(manifest, view))


@lru_cache(maxsize=8)
def _beyond_grey_slices(manifest: Manifest, is_cube: bool) -> list[str]:
    # An unopened candidate is known by its scan's files already.
    opened = manifest.opened
    keys = list(map(entry_key, opened))
    found = INDEX.get(
        content_key(keys, is_cube, code_key(__name__)),
        lambda: list(in_threads(lambda one: _digest(one, is_cube), opened, "Reading images")),
    )
    by_id = dict(zip((one.id for one in opened), found, strict=True))
    return [one.content + by_id.get(one.id, "") for one in manifest.samples]


@contextmanager
def about(sample: Sample) -> Iterator[None]:
    """Names the sample in any error from reading it."""
    try:
        with reading(sample.origin):
            yield
    except InputError as error:
        raise InputError(f"{sample.mention}: {error}.") from error


def _digest(sample: Sample, is_cube: bool) -> str:
    if not sample.origin.paths():  # simulated, from its settings and the code
        return str(entry_key(sample))
    with about(sample):
        case = sample.origin.read()
        if not is_cube:
            return digest(case.in_colour())
        stack = stack_of(case)
        block = read_block(stack, cube_side(sample.field_of_view))
    arrays = block.voxels, block.mask, stack.heights, stack.centres
    return content_key([digest(array) for array in arrays if array is not None])
