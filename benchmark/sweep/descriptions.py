"""What a sweep writes of each data set, beside its runs: the audit's findings and the cohort."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.runs import store
from benchmark.runs.cohort import Cohort
from benchmark.sweep.external import ExternalRow
from benchmark.sweep.plan import PlannedRow
from datamodules.audit import audit
from datamodules.utils.files import write_text


@dataclass(frozen=True)
class DataDescription:
    title: str
    folder: Path
    version: str
    findings: Sequence[str]
    cohort: Cohort

    def write(self) -> None:
        findings = json.dumps({"findings": self.findings})
        write_text(store.audit_path(self.folder, self.version), findings)
        self.cohort.write(store.cohort_path(self.folder, self.version))


def describe(
    rows: Sequence[PlannedRow], tests: Sequence[ExternalRow], out: Path
) -> list[DataDescription]:
    manifests = {(row.manifest.name, row.manifest.fingerprint()): row.manifest for row in rows}
    described = [
        DataDescription(name, out / "runs" / name, version, audit(one).findings, Cohort.of(one))
        for (name, version), one in manifests.items()
    ]
    for sites in dict.fromkeys(test.sites for test in tests):
        ours, theirs = sites.training, sites.external
        findings = [one.finding for one in sites.shared] or ["No case is shared between the two."]
        if (theirs.name, theirs.fingerprint()) not in manifests:
            findings += audit(theirs).findings
        cohort = Cohort.of(theirs, sites.shared).with_training_site(ours, theirs)
        title = f"{theirs.name}, as a test of {ours.name}"
        described.append(DataDescription(title, sites.home(out), sites.version, findings, cohort))
    return described
