"""A source's Listing to a Manifest: open every image, and report every problem at once."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain

from datamodules.manifest import (
    PATIENTS_UNKNOWN,
    Description,
    Entry,
    Exclusion,
    Facts,
    Listing,
    Manifest,
    Sample,
)
from datamodules.manifest.duplicates import find_groups, sets_of_equals
from datamodules.manifest.index import MissingFileError, inspect_all
from datamodules.utils.errors import InputError, refuse
from datamodules.utils.keys import content_key

ENTRY_FIELDS = [field.name for field in fields(Entry)]
MISSING_FILES = "their image or mask is missing"
CONFLICTING = "the same image is under both labels"


def check(
    listing: Listing,
    *,
    name: str,
    source: str,
    location: str,
    options: Mapping[str, object],
    labelled: bool,
) -> Manifest:
    entries, facts, problems, missing = _opened(listing, content_key(location, options))
    problems = [*listing.problems, *problems, *_repeated_ids(listing.entries)]
    excluded = listing.excluded + Exclusion.of(MISSING_FILES, missing)
    if "conflicting_copies" in listing.drop:
        doubtful = {*chain(*conflicts(entries, facts))}
        excluded += Exclusion.of(CONFLICTING, [entries[row].id for row in sorted(doubtful)])
        entries = [entry for row, entry in enumerate(entries) if row not in doubtful]
        facts = [found for row, found in enumerate(facts) if row not in doubtful]
    listing = replace(listing, excluded=excluded)
    if labelled:
        problems += [
            f"{_places(entries, members)} hold one image under both labels. Keep the right one, "
            "or `drop: conflicting_copies` in a data card"
            for members in conflicts(entries, facts)
        ]
    if problems:
        raise refuse(location, problems)
    if not entries:
        reasons = (exclusion.finding for exclusion in excluded)
        raise InputError(" ".join([f"{location} holds no cases.", *reasons]))
    if labelled and len(labels := {entry.label for entry in entries}) < 2:
        kind = "positive" if 1 in labels else "negative"
        raise InputError(
            f"{location} has one class only: all {len(entries)} cases are {kind}. "
            "Add cases of the other class."
        )
    patients = [entry.patient for entry in entries]
    groups = find_groups(patients, facts, patients_unknown=PATIENTS_UNKNOWN in listing.marks)
    samples = tuple(
        Sample(**{key: getattr(entry, key) for key in ENTRY_FIELDS}, facts=found, group=group)
        for entry, found, group in zip(entries, facts, groups, strict=True)
    )
    described = {field.name: getattr(listing, field.name) for field in fields(Description)}
    manifest = Manifest(**described, name=name, source=source, samples=samples, options=options)
    if manifest.crop == "auto":
        return replace(manifest, crop="lesion" if _needs_cropping(manifest) else "whole")
    return manifest


def conflicts(entries: Sequence[Entry], facts: Sequence[Facts]) -> list[list[int]]:
    """Identical images with both labels, unless they mark different lesions of one patient."""
    found = []
    for members in sets_of_equals(one.picture for one in facts):
        places = {facts[member].place for member in members}
        one_patient = len({entries[member].patient for member in members}) == 1
        lesions = [members]
        if one_patient and all(places):
            same_place = sets_of_equals(facts[member].place for member in members)
            lesions = [[members[index] for index in same] for same in same_place]
        found += [rows for rows in lesions if {entries[row].label for row in rows} >= {0, 1}]
    return found


def _opened(
    listing: Listing, index_name: str
) -> tuple[list[Entry], list[Facts], list[str], list[str]]:
    """The sound entries and their facts, the others' problems, and the ids that were dropped."""
    entries, facts, problems, missing = [], [], [], []
    outcomes = inspect_all(listing.entries, index_name)
    for entry, outcome in zip(listing.entries, outcomes, strict=True):
        if isinstance(outcome, Facts):
            entries.append(entry)
            facts.append(outcome)
        elif not isinstance(outcome, MissingFileError):
            problems.append(f"{entry.mention}: {outcome}")
        elif "missing_files" in listing.drop:
            missing.append(entry.id)
        else:
            problems.append(f"{entry.mention}: {outcome}, or `drop: missing_files` in a data card")
    return entries, facts, problems, missing


def _repeated_ids(entries: Sequence[Entry]) -> list[str]:
    return [
        f"{_places(entries, members)} share the id {entries[members[0]].id!r}. Give each its own"
        for members in sets_of_equals(entry.id for entry in entries)
    ]


def _places(entries: Sequence[Entry], members: Sequence[int]) -> str:
    return " and ".join(entries[member].mention for member in members)


def _needs_cropping(manifest: Manifest) -> bool:
    """Whether a whole image would leave it open which lesion a label is about."""
    facts = [sample.facts for sample in manifest.samples]
    lesions = {
        (sample.patient, sample.facts.picture, sample.facts.place) for sample in manifest.samples
    }
    several = len(lesions) > len({(patient, picture) for patient, picture, _ in lesions})
    return manifest.has_places and (several or any(one.from_volume for one in facts))
