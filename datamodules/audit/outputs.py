"""The audit's files: its record, each case as it was read, and pictures to check by eye."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from datamodules.audit import CLASSES, Audit
from datamodules.manifest import Manifest, Sample
from datamodules.preprocess.prepare import render
from datamodules.preprocess.views import View
from datamodules.utils.csv_text import csv_text
from datamodules.utils.files import write_text
from datamodules.utils.image_sheet import SIDE, SIGNATURE, Tile, save_sheet
from datamodules.utils.overwriting import begins_with, refuse_overwriting

RECORD, CASES, CONTACT_SHEET, CONFLICTS = (
    "audit.json",
    "cases_as_read.csv",
    "contact_sheet.png",
    "label_conflicts.png",
)
COLUMNS = ("id", "patient", "label", "width", "height", "spacing", "lesion_area", "lesion_mean")
OPENINGS = {
    RECORD: '{\n  "dataset":',
    CASES: ",".join(COLUMNS) + "\n",
    CONTACT_SHEET: SIGNATURE,
    CONFLICTS: SIGNATURE,
}
CASES_PER_CLASS, CUBES_PER_CLASS = 30, 3
CONFLICTS_SHOWN = 50


def write_audit(manifest: Manifest, result: Audit, out: Path) -> None:
    openings = dict(OPENINGS)
    # Version 0.1.0 wrote no table of cases, and did not sign its sheet.
    if begins_with(out / RECORD, OPENINGS[RECORD]) and not (out / CASES).exists():
        del openings[CONTACT_SHEET]
    refuse_overwriting(out, openings)
    write_text(out / RECORD, json.dumps(asdict(result), indent=2))
    rows = [_as_read(sample, manifest.patients_known) for sample in manifest.opened]
    write_text(out / CASES, csv_text(COLUMNS, rows))
    _draw_contact_sheet(manifest, out / CONTACT_SHEET)
    if conflicts := [*result.leaks.conflicting_labels, *result.leaks.near_conflicts]:
        _draw_conflicts(manifest, conflicts[:CONFLICTS_SHOWN], out / CONFLICTS)
    else:
        (out / CONFLICTS).unlink(missing_ok=True)


def _as_read(sample: Sample, patients_known: bool) -> list[object]:
    facts = sample.facts
    # One number for square pixels, else their width and their height.
    sides = dict.fromkeys(f"{side:.6g}" for side in reversed(facts.spacing or ()))
    measures = (facts.lesion_area, facts.lesion_mean)
    return [
        sample.id,
        sample.patient if patients_known else "",
        sample.label,
        facts.columns,
        facts.rows,
        "x".join(sides),
        *(None if value is None else float(f"{value:.7g}") for value in measures),
    ]


def _draw_contact_sheet(manifest: Manifest, path: Path) -> None:
    """Cases from all through each class, with their masks or boxes outlined."""
    view = View(SIDE, manifest.crop)
    rows = {}
    for label, name in CLASSES.items():
        if members := [sample for sample in manifest.samples if sample.label == label]:
            shown = np.linspace(0, len(members) - 1, min(len(members), CASES_PER_CLASS)).astype(int)
            title = f"{name}: {len(shown)} of {len(members):,} ({view.name})"
            rows[title] = [_tile(members[index], view) for index in shown]
            if manifest.has_volumes:
                rows[f"{name}: axial, coronal and sagittal planes"] = [
                    Tile(plane, sample.id, mask)
                    for sample in members[:: -(-len(members) // CUBES_PER_CLASS)]
                    for plane, mask in zip(*render(sample, View(SIDE, kind="planes")), strict=True)
                ]
    save_sheet(rows, path)


def _draw_conflicts(manifest: Manifest, conflicts: list[list[str]], path: Path) -> None:
    """Each negative image beside the positive one that it resembles."""
    samples = {sample.id: sample for sample in manifest.samples}
    tiles = []
    for ids in conflicts:
        by_label = {samples[name].label: samples[name] for name in ids}
        tiles += [_tile(by_label[label], View(SIDE, "whole")) for label in (0, 1)]
    rows = {
        f"{number}: negative | positive": tiles[2 * number - 2 : 2 * number]
        for number in range(1, len(conflicts) + 1)
    }
    save_sheet(rows, path)


def _tile(sample: Sample, view: View) -> Tile:
    image, mask = render(sample, view)
    return Tile(image, sample.id, mask)
