"""One image file, as a data set of one unlabelled case."""

from pathlib import Path

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Listing
from datamodules.readers.files import Files
from datamodules.sources.cards import Options
from datamodules.sources.folder import find_masks
from datamodules.utils.errors import InputError


class ImageOptions(Options):
    mask: Path | None = None


def read_image(path: Path, options: ImageOptions, labelled: bool) -> Listing:
    """Its mask is the one named in the options, or a NAME_mask file beside it."""
    if labelled:
        raise InputError(
            f"{path} is one image, which can only be scored. To train, list labelled images in a "
            "table or sort them into one folder per class."
        )
    mask = options.mask or find_masks(sorted(path.parent.iterdir())).get(path)
    entry = Entry(id=path.name, patient=path.name, label=None, origin=Files(path, mask))
    return Listing(entries=[entry], marks=(PATIENTS_UNKNOWN,))
