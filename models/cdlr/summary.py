"""What a fit tells its reader: measurements, remarks and notes."""

from dataclasses import dataclass
from typing import Any

from models.cdlr import clinical
from models.cdlr.extraction import MIN_SECOND_MASKS, Reader
from models.cdlr.fitting import Result, Training
from models.cdlr.selection import passed


@dataclass(frozen=True)
class Summary:
    """`names` has one for each column of the training features."""

    inputs: str
    training: Training
    result: Result
    names: list[str]
    outline: Reader | None

    @property
    def selected_names(self) -> list[str]:
        return [self.names[column] for column in self.result.selected.columns]

    def _stages(self) -> list[dict[str, Any]]:
        return [
            {"kind": kind, "stage": stage, "features_left": count}
            for kind, fitted in self.result.selected.pipelines.items()
            for stage, count in {"start": fitted.n_features_in_, **passed(fitted)}.items()
        ]

    def measurements(self) -> dict[str, Any]:
        selected = self.result.selected
        found: dict[str, Any] = {
            "features_selected": len(selected.columns),
            "svm_c": self.result.cost,
            "held_out_auroc": self.result.held_out_auroc,
        }
        if self.outline:
            found["features_extracted"] = len(self.training.icc)
        if stages := self._stages():
            found["selection"] = stages
        if selected.screened:
            found["odds_ratios"] = clinical.odds_ratios(self.training.terms, selected.screened)
            if male := clinical.odds_ratio_male(self.training.terms, selected.screened):
                found["odds_ratio_male"] = male
        return found | {"model_inputs": [{"feature": name} for name in self.selected_names]}

    def remarks(self) -> list[str]:
        remarks = [
            f"No {row['kind']} feature passed the {row['stage']} stage, so the best one was kept."
            for row in self._stages()
            if not row["features_left"]
        ]
        if self.outline == "perturbed":
            remarks.append(
                f"ICC comes from perturbed masks: fewer than {MIN_SECOND_MASKS} training cases "
                "have a second reader's."
            )
        if (screened := self.result.selected.screened) and not screened.significant:
            remarks.append("No clinical variable was significant, so the best one was kept.")
        return remarks

    def notes(self) -> list[str]:
        selected, notes = self.result.selected, []
        if self.inputs == "cdlr" and not self.training.terms:
            notes.append("Ran as DLR: the data have no clinical covariates that vary.")
        if screened := selected.screened:
            effects = [*screened.univariable.items(), *screened.multivariable.items()]
            terms = self.training.terms
            if names := sorted({terms[i]["variable"] for i, effect in effects if effect.separated}):
                notes.append(
                    f"Some values of {', '.join(names)} separate the classes, so the odds ratios "
                    "are shrunk by a weak prior. A rare category does that, and so does a column "
                    "that gives the label away."
                )
        return notes
