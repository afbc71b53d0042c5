"""One image file, as a data set of one unlabelled case."""

from pathlib import Path

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Listing
from datamodules.readers.files import Files
from datamodules.sources.cards import MaskOptions
from datamodules.sources.folder import find_masks
from datamodules.utils.errors import InputError


class ImageOptions(MaskOptions):
    mask: Path | None = None


def read_image(path: Path, options: ImageOptions, labelled: bool) -> Listing:
    """Its mask is the one named in the options, or the NAME_mask files beside it."""
    if labelled:
        raise InputError(
            f"{path} is one image, which can only be scored. To train, list labelled images in a "
            "table or sort them into one folder per class."
        )
    masks = (options.mask,) if options.mask else find_masks([*path.parent.iterdir()]).get(path, ())
    origin = Files(path, masks, mask_labels=options.mask_label)
    entry = Entry(id=path.name, patient=path.name, label=None, origin=origin)
    return Listing(entries=[entry], marks=(PATIENTS_UNKNOWN,))
