"""What a report says of a data set's cases, beside its runs.

None of it can change a prediction, so it lies outside the run folders and their keys: a sweep
rewrites it without training again.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from datamodules.manifest import Exclusion, Manifest, Sample
from datamodules.utils.errors import InputError
from datamodules.utils.files import write_text

COMPARATOR, TRAIT = "comparator:", "trait:"
# In an external run, before the ids of the validation cases that its thresholds come from.
TRAINING_SITE = "training site:"


@dataclass(frozen=True)
class Cohort:
    """`cases` has `id`, `lesion`, `lesion_area`, and a column per comparator and per trait."""

    class_names: Sequence[str] = ("negative", "positive")
    # Each reason for leaving cases out, and how many.
    excluded: Sequence[tuple[str, int]] = ()
    comparators: Sequence[str] = ()
    # The cut points of numeric subgroups.
    cuts: dict[str, Sequence[float]] = field(default_factory=dict)
    units: str = ""
    cases: dict[str, list[Any]] = field(default_factory=lambda: {"id": []})

    @classmethod
    def of(cls, manifest: Manifest, shared: Sequence[Exclusion] = ()) -> Self:
        """`shared` are the cases that an external test leaves out."""
        samples = manifest.opened
        traits: dict[str, list[Any]] = {
            name: [s.metadata.get(name) or None for s in samples] for name in manifest.subgroups
        }
        traits |= {name: [s.covariates[name] for s in samples] for name in manifest.covariates}
        cases = _scored_columns(manifest, samples, manifest.comparators)
        cases["lesion_area"] = [sample.lesion_area for sample in samples]
        return cls(
            manifest.class_names,
            [(one.reason, len(one.ids)) for one in (*manifest.excluded, *shared)],
            list(manifest.comparators),
            dict(manifest.cuts),
            manifest.units,
            cases | {TRAIT + name: values for name, values in traits.items()},
        )

    def with_training_site(self, trained_on: Manifest, external: Manifest) -> Self:
        """A comparator takes its threshold from there only if both sites have the same scale."""
        alike = [
            n for n, scale in external.comparators.items() if trained_on.comparators.get(n) == scale
        ]
        samples = trained_on.opened
        theirs = _scored_columns(trained_on, samples, alike, TRAINING_SITE)
        blank = [None] * len(samples)
        return replace(self, cases={k: v + theirs.get(k, blank) for k, v in self.cases.items()})

    @classmethod
    def read(cls, path: Path) -> Self:
        """Runs of format 1, and runs that were copied alone, have none."""
        try:
            return cls(**json.loads(path.read_bytes())) if path.is_file() else cls()
        except (ValueError, TypeError) as error:
            raise InputError(f"{path.name} is damaged. Run its sweep again.") from error

    def write(self, path: Path) -> None:
        write_text(path, json.dumps(asdict(self)))

    def join(self, split: pd.DataFrame) -> pd.DataFrame:
        if not self.cases["id"]:
            return split
        return split.merge(pd.DataFrame(self.cases).infer_objects(), on="id", how="left")


def _scored_columns(
    manifest: Manifest, samples: Sequence[Sample], comparators: Any, prefix: str = ""
) -> dict[str, list[Any]]:
    def lesion(sample: Sample) -> str | None:
        owner = sample.patient if manifest.patients_known else ""
        return f"{prefix}{owner}/{sample.lesion}" if sample.lesion else None

    return {
        "id": [prefix + sample.id for sample in samples],
        "lesion": list(map(lesion, samples)),
        **{COMPARATOR + name: [s.comparators[name] for s in samples] for name in comparators},
    }
