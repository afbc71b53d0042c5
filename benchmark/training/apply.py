"""New cases, scored by one run or by the mean logit of a recipe's folds and seeds."""

import json
import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmark.runs import store
from benchmark.runs.cohort import Cohort
from benchmark.scoring.runs import run_threshold
from benchmark.training.predictions import predict
from benchmark.training.restore import (
    Restored,
    data_warnings,
    origin_warnings,
    overlap_warnings,
    restore,
)
from datamodules import sources
from datamodules.audit import overlap
from datamodules.manifest import Exclusion
from datamodules.module import NoduleData
from datamodules.splits import describe
from datamodules.utils.errors import InputError, UnsupportedError
from datamodules.utils.files import write_csv, write_text
from datamodules.utils.keys import file_key
from datamodules.utils.overwriting import refuse_overwriting, would_overwrite
from models.base import Model
from models.training.loggers import quiet_lightning

NOTICE = "For research, not for diagnosis."
OPENING = "id,patient,part,label,logit,probability,decision\n"


@dataclass(frozen=True)
class Scored:
    """`table` has the columns of a run's predictions.csv, and `probability` and `decision`."""

    table: pd.DataFrame
    data: NoduleData
    warnings: list[str]
    # The cases that are not new. They have predictions, and count in no score.
    shared: tuple[Exclusion, ...]

    @property
    def is_new(self) -> pd.Series:
        return ~self.table["id"].isin([case for one in self.shared for case in one.ids])


class TrainedModel:
    """One run, or the folds and seeds of one recipe as an ensemble."""

    def __init__(self, folder: Path) -> None:
        self.runs = store.runs_in(folder)
        if len(kinds := {(run.record.recipe, run.record.variant) for run in self.runs}) > 1:
            raise InputError(
                f"{folder} holds runs of {len(kinds)} different recipes, settings or splits. "
                "Name one run, or a folder with only the folds and seeds of one."
            )
        for run in self.runs:
            run.verify(checkpoint=True)
        self.record = self.runs[0].record
        self._members = [restore(run.folder / store.CHECKPOINT) for run in self.runs]
        self.logit_threshold = float(np.mean([run_threshold(run) for run in self.runs]))

    def __repr__(self) -> str:
        return f"<{self.record.recipe}, {self.origin.lower().rstrip('.')}>"

    @property
    def models(self) -> list[Model]:
        """Each run's LightningModule."""
        return [member.cli.model.eval() for member in self._members]

    @property
    def threshold(self) -> float:
        """The probability at and above which a case is called positive."""
        return float(expit(self.logit_threshold))

    @property
    def origin(self) -> str:
        count = len(self.runs)
        return f"Trained on {self.record.dataset}: {count} {'run' if count == 1 else 'runs'}."

    def predict(self, data: str | Path, mask: str | Path | None = None) -> pd.DataFrame:
        """The id, logit, probability and decision of each case.

        Args:
            data: A table, a data card, a folder, a data set's name, or one image file.
            mask: The mask of that one image. By default, NAME_mask beside it, if there is one.
        """
        scored = self.score(data, mask)
        for warning in scored.warnings:
            warnings.warn(warning, stacklevel=2)
        return scored.table[["id", "logit", "probability", "decision"]]

    def score(self, source: str | Path, mask: str | Path | None = None) -> Scored:
        data = self._prepare(sources.absolute(str(source)), mask)
        saw, samples = _seen_by_any(self._members), data.manifest.samples
        is_labelled = any(sample.label is not None for sample in samples)
        if is_labelled and (mismatch := overlap.task_mismatch(saw, data.manifest)):
            raise InputError(mismatch)
        with quiet_lightning():
            tables = [predict(m.cli.scoring_trainer(), m.cli.model, data) for m in self._members]
        logits = np.mean([table["logit"] for table in tables], axis=0)
        decisions = (logits >= self.logit_threshold).astype(int)
        table = tables[0].assign(logit=logits, probability=expit(logits), decision=decisions)
        shared = overlap.shared(saw, data.manifest, samples)
        found = [*overlap_warnings(shared, len(samples)), *data_warnings(data, saw)]
        return Scored(table, data, found + origin_warnings(self.record), shared)

    def _prepare(self, source: str, mask: str | Path | None) -> NoduleData:
        if mask and sources.parse(source).source != "image":
            raise InputError(
                "A mask goes with one image. For several, give the table a mask column."
            )
        options = {"mask": Path(mask).absolute()} if mask else {}
        try:
            return self._members[0].other_data(source, options)
        except UnsupportedError as error:
            # The usual remedy, another crop, is not open to a trained run.
            has_places = sources.load(source, False, options).has_places
            if "lesion" in self.record.view and not has_places:
                raise InputError(
                    f"{self.record.recipe} was trained on lesion crops, so every case of {source} "
                    "needs a mask, a box or a point. Add them, or train again with `crop: whole`."
                ) from error
            raise

    def write(self, scored: Scored, out: Path) -> None:
        """The predictions, with all that a report needs to score them."""
        check_own_files(out)
        manifest, record = scored.data.manifest, self.record
        table = scored.table.assign(part=np.where(scored.is_new, "test", "unused"))
        table = table if manifest.patients_known else table.assign(patient="")
        write_csv(out / store.PREDICTIONS, table)
        parts = replace(scored.data.parts, test=scored.data.parts.test[scored.is_new])
        write_csv(out / store.SPLIT, describe(manifest, parts))
        Cohort.of(manifest, scored.shared).write(out / store.COHORT)
        applied = store.Applied(
            dataset=manifest.name,
            recipe=record.recipe,
            budget=record.budget,
            view=scored.data.prepared.view,
            marks=list(manifest.marks),
            notes=[self.origin, *scored.warnings, NOTICE],
            rule=f"{self.threshold:.3g}, Youden's on the validation part of {record.dataset}",
            predictions=file_key(out / store.PREDICTIONS),
            uses_mask=record.uses_mask,
            logit_threshold=self.logit_threshold,
        )
        write_text(out / store.APPLIED, json.dumps(asdict(applied), indent=2))


def check_own_files(out: Path) -> None:
    """Predictions that a user has added to, such as with labels, are the user's."""
    refuse_overwriting(out, {store.APPLIED: '{\n  "dataset":', store.PREDICTIONS: OPENING})
    path, applied = out / store.PREDICTIONS, out / store.APPLIED
    if not applied.exists():
        for other in filter(Path.exists, (out / store.SPLIT, out / store.COHORT)):
            raise would_overwrite(other)
    elif path.exists() and file_key(path) not in applied.read_text(encoding="utf-8"):
        raise would_overwrite(path)


def _seen_by_any(members: list[Restored]) -> dict[str, Any]:
    scalings = sorted({one for member in members for one in member.saw["scalings"]})
    return overlap.union(*(member.saw for member in members)) | {"scalings": scalings}
