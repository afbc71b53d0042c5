"""What a table's column can hold. A column is `MEASURE` or `MEASURE@SCOPE`."""

from dataclasses import dataclass

from benchmark.config import papers
from benchmark.report.sections.measurements import MEASUREMENTS
from benchmark.scoring import METRICS
from benchmark.scoring.froc import RATES
from benchmark.scoring.metrics import POOLED
from benchmark.scoring.subgroups import SMALL_SIDE

SCORES = (
    METRICS | POOLED | {"cpm": "CPM"} | {f"froc_{rate}": f"At {rate} FP per scan" for rate in RATES}
)
CONFUSION = {"tp": "TP", "fn": "FN", "fp": "FP", "tn": "TN"}
SIZES = {"cases": "Cases", "positives": "Positives", "negatives": "Negatives"}
# Of a row and the one that it is tested against.
PAIRED = {
    "delong_z": "DeLong z",
    "delong_p": "DeLong p",
    "delong_p_holm": "DeLong p (Holm)",
    "mcnemar_p": "McNemar p",
    "mcnemar_p_holm": "McNemar p (Holm)",
    "t_test_p": "t-test p",
}
# Of all the rows that are tested against the same one.
OMNIBUS = {
    "models": "Models",
    "cochran_q": "Cochran's Q",
    "cochran_df": "Degrees of freedom",
    "cochran_p": "Cochran p",
    "pairs": "McNemar tests",
    "significant": "Significant",
    "significant_holm": "Significant (Holm)",
}
MEASURED = MEASUREMENTS | {
    "parameters": "Parameters",
    "parameters_keras": "Parameters",
    "training_time": "Training time",
    "epochs": "Epochs",
}
COHORT = SIZES | {
    "patients": "Patients",
    "patient_share": "Share of patients",
}
STUDIED = {
    name: title
    for one in papers.declared("STUDIES").values()
    for name, title in one.measures.items()
}
TITLES = SCORES | CONFUSION | PAIRED | OMNIBUS | MEASURED | COHORT | STUDIED

GAP, SD, TRAIN, SMALL = "gap", "sd", "train", "small"
SCOPES = {GAP: "gap", SD: "SD of folds", TRAIN: "in training", SMALL: f"under {SMALL_SIDE} px"}


@dataclass(frozen=True)
class Column:
    measure: str
    # One of SCOPES, or SUBGROUP=VALUE. Without one, the test part.
    scope: str = ""

    @classmethod
    def parse(cls, name: str) -> "Column":
        measure, _, scope = name.partition("@")
        if measure not in TITLES:
            raise ValueError(f"{measure!r} is no measure. Use one of {', '.join(TITLES)}")
        scoped = SCORES if scope in (GAP, SD) else SCORES | CONFUSION | SIZES
        if scope and not (measure in scoped and (scope in SCOPES or "=" in scope)):
            raise ValueError(
                f"{name!r} is no column. A score may end in @{', @'.join(SCOPES)} or "
                "@SUBGROUP=VALUE"
            )
        return cls(measure, scope)

    @property
    def name(self) -> str:
        return f"{self.measure}@{self.scope}" if self.scope else self.measure

    @property
    def title(self) -> str:
        scope = SCOPES.get(self.scope) or " ".join(reversed(self.scope.split("=")))
        return f"{TITLES[self.measure]} {scope}".strip()

    @property
    def words(self) -> str:
        """The title, inside a sentence."""
        return self.title if self.title[:2].isupper() else self.title[0].lower() + self.title[1:]

    @property
    def is_paired(self) -> bool:
        return self.scope == GAP or self.measure in PAIRED

    @property
    def needs_every_row(self) -> bool:
        return self.measure in OMNIBUS or self.measure.endswith("_holm")

    @property
    def is_p_value(self) -> bool:
        return self.measure.endswith(("_p", "_p_holm"))
