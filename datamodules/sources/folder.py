"""A user's folder with one subfolder per class, alone or inside train, val and test folders."""

import re
from pathlib import Path

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Listing
from datamodules.readers import SUFFIXES
from datamodules.readers.files import Files
from datamodules.readers.values import label_key
from datamodules.sources.paths import subfolders, walk
from datamodules.sources.table import PART_NAMES, LabelOptions, meanings_of, unknown_label
from datamodules.utils.errors import InputError

MASK_ENDINGS = ("_mask", "-mask")


def read_folder(folder: Path, options: LabelOptions, labelled: bool) -> Listing:
    images = [image for files in walk(folder, SUFFIXES) for image in files]
    if not images:
        raise InputError(f"{folder} holds no images ({', '.join(SUFFIXES)}). Name another folder.")
    tops = subfolders(folder)
    has_parts = bool(tops) and all(top.name.casefold() in PART_NAMES for top in tops)
    parents = {image: image.relative_to(folder).parts[:-1] for image in images}
    classes = {image: "".join(parents[image][has_parts:][:1]) for image in images}
    if labelled and not any(classes.values()):
        raise InputError(
            f"{folder} has no subfolder for each class. Sort the images into folders such as "
            "benign and malignant, or list them in a table."
        )
    meanings = meanings_of(list(classes.values()), options, folder)
    masks = find_masks(images)
    # The subfolders of a class may well be patients, so each stays in one part.
    inner = {folders[has_parts:][:2] for folders in parents.values()}
    by_subfolder = min(map(len, inner)) == 2 and len(inner) > len(set(classes.values()))
    entries, problems = [], []
    for image in sorted(set(images) - set(masks.values())):
        name = image.relative_to(folder).as_posix()
        if re.search(r"(\b|_)masks?(\b|_)", name, re.IGNORECASE):
            problems.append(f"{name} looks like a mask. Name it IMAGE_mask, or pair it in a table")
        label = meanings.get(label_key(classes[image]))
        if label is None and (labelled or classes[image]):
            problems.append(f"{classes[image] or name}: {unknown_label(classes[image], meanings)}")
        entries.append(
            Entry(
                id=name,
                patient=parents[image][1 + has_parts] if by_subfolder else name,
                label=label,
                origin=Files(image, masks.get(image)),
                part=PART_NAMES[parents[image][0].casefold()]
                if has_parts and parents[image]
                else None,
            )
        )
    return Listing(
        entries=entries,
        problems=list(dict.fromkeys(problems)),
        marks=(PATIENTS_UNKNOWN,),
    )


def find_masks(files: list[Path]) -> dict[Path, Path]:
    """Each image's NAME_mask file, which must not be taken for a case of its own."""
    stems = {
        file: (file.parent, Path(file.name.lower().removesuffix(".gz")).stem)
        for file in files
        if file.name.lower().endswith(SUFFIXES)
    }
    by_stem = {stem: file for file, stem in stems.items()}
    return {
        image: by_stem[parent, stem + ending]
        for image, (parent, stem) in stems.items()
        for ending in MASK_ENDINGS
        if (parent, stem + ending) in by_stem
    }
