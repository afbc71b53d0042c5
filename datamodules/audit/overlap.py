"""Whether new cases are new: what they share with the cases that a model has seen."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from datamodules.manifest import Exclusion, Manifest, Sample
from datamodules.manifest.duplicates import similar_rows, thumbnails
from datamodules.sources import lidc_annotations

# Plain values, which a checkpoint keeps. Format 1 has only the first two lists.
Seen = Mapping[str, Any]
LISTS = ("pictures", "patients", "header_patients", "thumbnails")
# Sets that are cut from LIDC-IDRI's scans.
OF_LIDC = {"lidc", "luna16"}
# Resizing and recompression leave a thumbnail almost as it was. Other lesions can pass 0.98.
COPY_CORRELATION = 0.99


def seen(manifest: Manifest, samples: Sequence[Sample]) -> dict[str, Any]:
    facts = [sample.facts for sample in samples]
    return {
        "source": manifest.source,
        "is_public": manifest.is_public,
        "task": manifest.task,
        "pictures": _distinct(one.picture for one in facts),
        "patients": _distinct(sample.patient for sample in samples if manifest.patients_known),
        "header_patients": _distinct(_header_patients(samples)),
        "thumbnails": _distinct(one.thumbnail for one in facts),
    }


def union(first: Seen, *others: Seen) -> dict[str, Any]:
    every = (first, *others)
    return {**first, **{n: _distinct(x for one in every for x in one.get(n, ())) for n in LISTS}}


def task_mismatch(saw: Seen, manifest: Manifest) -> str:
    if not (saw.get("task") and manifest.task) or saw["task"] == manifest.task:
        return ""
    return (
        f"The task in training is {saw['task']!r}, and that of {manifest.name} is "
        f"{manifest.task!r}, so its labels cannot score these models."
    )


def shared(saw: Seen, manifest: Manifest, samples: Sequence[Sample]) -> tuple[Exclusion, ...]:
    """Those of these samples that are not new. Each counts under the first reason that it has."""
    pictures, headers = set(saw["pictures"]), set(saw.get("header_patients", ()))
    copies, patients = _near_copies(saw.get("thumbnails", ()), samples), _patients(saw, manifest)
    own_headers = _header_patients(samples)
    rules = {
        "their image is in the training data": [s.facts.picture in pictures for s in samples],
        "a near-copy of their image is in the training data": [s.id in copies for s in samples],
        "their patient's id is in the training data": [
            sample.patient.casefold() in patients or header in headers
            for sample, header in zip(samples, own_headers, strict=True)
        ],
    }
    groups = {
        s.group for flags in rules.values() for s, flag in zip(samples, flags, strict=True) if flag
    }
    rules["another image of their patient is in the training data"] = [
        s.group in groups for s in samples
    ]
    reasons = [next((why for why in rules if rules[why][row]), "") for row in range(len(samples))]
    ids = {
        why: [s.id for s, own in zip(samples, reasons, strict=True) if own == why] for why in rules
    }
    return sum(map(Exclusion.of, ids, ids.values()), ())


def _patients(saw: Seen, manifest: Manifest) -> set[str]:
    """The seen patients, by every name that these data could have for them."""
    patients = set(saw["patients"] if manifest.patients_known else ())
    sources = {saw["source"], manifest.source}
    if sources == OF_LIDC:
        for patient, series in lidc_annotations.series_of_patients():
            if patient in patients or series in patients:
                patients |= {patient, series}
    elif len(sources) > 1 and saw.get("is_public") and manifest.is_public:
        return set()  # each publisher numbers its own patients
    return set(map(str.casefold, patients))


def _header_patients(samples: Sequence[Sample]) -> list[str]:
    """An id that the files of several patients share is an anonymiser's."""
    owners: dict[str, set[str]] = {}
    for sample in samples:
        owners.setdefault(sample.facts.header_patient, set()).add(sample.group)
    headers = (sample.facts.header_patient for sample in samples)
    return [header if len(owners[header]) == 1 else "" for header in headers]


def _near_copies(known: Sequence[str], samples: Sequence[Sample]) -> set[str]:
    opened = [sample for sample in samples if sample.facts.thumbnail]
    if not (known and opened):
        return set()
    rows = thumbnails([*known, *(sample.facts.thumbnail for sample in opened)])
    pairs = similar_rows(rows, len(known))
    return {
        opened[new - len(known)].id
        for old, new in pairs
        if rows[old] @ rows[new] > COPY_CORRELATION
    }


def _distinct(names: Iterable[str]) -> list[str]:
    return sorted(set(filter(None, names)))
