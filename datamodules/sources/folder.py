"""A user's folder with one subfolder per class, alone or inside train, val and test folders."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from datamodules.manifest import PATIENTS_UNKNOWN, Entry, Exclusion, Listing
from datamodules.readers.files import Files
from datamodules.readers.formats import SUFFIXES, files_behind, is_dicom
from datamodules.readers.values import label_key
from datamodules.sources.cohort import column_of, select
from datamodules.sources.paths import all_files, is_clutter, subfolders
from datamodules.sources.table import (
    PART_NAMES,
    LabelOptions,
    classes_and_task,
    meanings_of,
    unknown_label,
)
from datamodules.utils.errors import InputError

MASK_ENDING = re.compile(r"([_-]mask([_-]?\d+)?|\.seg)$")
LIKE_A_MASK = re.compile(r"(\b|_)masks?(\b|_)|\.seg\.nrrd$", re.IGNORECASE)


def read_folder(folder: Path, options: LabelOptions, labelled: bool) -> Listing:
    files, skipped = _find_images(folder)
    if not files:
        raise InputError(f"{folder} holds no images ({', '.join(SUFFIXES)}). Name another folder.")
    masks = find_masks(files)
    images = sorted(set(files).difference(*masks.values()))
    rows = _describe(folder, images)
    if labelled and not any(row["label"] for row in rows):
        raise InputError(
            f"{folder} has no subfolder for each class. Sort the images into folders such as "
            "benign and malignant, or list them in a table."
        )
    cohort = select(options.exclude, column_of(rows, "id"), lambda name: column_of(rows, name))
    labels = [rows[row]["label"] for row in cohort.kept]
    meanings = meanings_of(labels, options, folder)
    entries, problems = [], []
    for image, row in ((images[row], rows[row]) for row in cohort.kept):
        name, kind = row["id"], row["label"]
        if LIKE_A_MASK.search(name):
            problems.append(f"{name} looks like a mask. Name it IMAGE_mask, or pair it in a table")
        label = meanings.get(label_key(kind))
        if label is None and (labelled or kind):
            problems.append(f"{kind or name}: {unknown_label(kind, meanings)}")
        entries.append(
            Entry(
                id=name,
                patient=row["patient"],
                label=label,
                origin=Files(image, masks.get(image, ()), mask_labels=options.mask_label),
                part=row["part"] or None,
            )
        )
    return Listing(
        entries=entries,
        problems=list(dict.fromkeys(problems)),
        marks=(PATIENTS_UNKNOWN,),
        excluded=skipped + cohort.excluded,
        notes=cohort.notes,
        **classes_and_task(labels, meanings, options),
    )


def find_masks(files: Sequence[Path]) -> dict[Path, tuple[Path, ...]]:
    """Each image's NAME_mask, NAME_mask_1 and so on, which must not be taken for cases."""
    stems = {file: _stem(file) for file in files}
    by_image = defaultdict(list)
    for file, stem in sorted(stems.items()):
        if MASK_ENDING.search(stem) and file.name.lower().endswith(SUFFIXES):
            by_image[file.parent, MASK_ENDING.sub("", stem)].append(file)
    return {
        image: tuple(by_image[image.parent, stem])
        for image, stem in stems.items()
        if (image.parent, stem) in by_image
    }


def _stem(file: Path) -> str:
    name = file.name.lower()
    return next((name.removesuffix(suffix) for suffix in SUFFIXES if name.endswith(suffix)), name)


def _find_images(folder: Path) -> tuple[list[Path], tuple[Exclusion, ...]]:
    """The image files, and an account of every other file."""
    images, hidden, others = [], [], []
    for file in all_files(folder):
        if any(map(is_clutter, file.relative_to(folder).parts)):
            hidden.append(file)
        elif file.name.lower().endswith(SUFFIXES) or _is_dicom_image(file):
            images.append(file)
        else:
            others.append(file)
    unused = sorted(set(others).difference(*map(files_behind, images)))
    names = ([file.relative_to(folder).as_posix() for file in kind] for kind in (unused, hidden))
    reasons = ("they are not images of a supported format", "they are hidden files")
    return images, sum(map(Exclusion.of, reasons, names), ())


def _is_dicom_image(file: Path) -> bool:
    """Scanners and archives name DICOM files in any way."""
    if not (file.is_file() and is_dicom(file)):
        return False
    from datamodules.readers.dicom import holds_image

    return holds_image(file)


def _describe(folder: Path, images: Sequence[Path]) -> list[dict[str, str]]:
    """Each image's id, class, patient and part, from the folders that it lies in."""
    tops = subfolders(folder)
    has_parts = bool(tops) and all(top.name.casefold() in PART_NAMES for top in tops)
    paths = [image.relative_to(folder) for image in images]
    inner = [path.parts[:-1][has_parts:][:2] for path in paths]
    # The subfolders of a class may well be patients, so each stays in one part.
    by_subfolder = min(map(len, inner)) == 2 and len(set(inner)) > len({own[0] for own in inner})
    return [
        {
            "id": path.as_posix(),
            "label": "".join(own[:1]),
            "patient": own[1] if by_subfolder else path.as_posix(),
            "part": PART_NAMES.get(path.parts[0].casefold(), "") if has_parts else "",
        }
        for path, own in zip(paths, inner, strict=True)
    ]
