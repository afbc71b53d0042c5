"""Each trained row on each external data set, as jobs that follow its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.config import needs, threads
from benchmark.runs import store
from benchmark.runs.external import Sites
from benchmark.sweep import checking, costs, worker
from benchmark.sweep.plan import Job, PlannedRow, Resumable, refuse_equal_labels
from benchmark.sweep.server import Server
from benchmark.sweep.tasks import Cost, Task
from datamodules import sources
from datamodules.audit import overlap
from datamodules.utils.errors import InputError

# Rough, as scoring is short beside training. They order the jobs and bound their memory.
SECONDS_PER_JOB, SECONDS_PER_CASE, MEBIBYTES = 2, 0.01, 2_000


@dataclass(frozen=True, eq=False)
class ExternalJob(Resumable):
    trained: Job
    source: str
    sites: Sites
    folder: Path

    @property
    def label(self) -> str:
        return f"{self.trained.label} on {self.sites.external.name}"

    def task(self, training: Mapping[Path, Task]) -> Task:
        """`training` has the tasks of the jobs that are yet to train, by their folders."""
        trained, config = self.trained.folder, self.trained.config
        checkpoint = f"--ckpt_path={trained.resolve() / store.CHECKPOINT}"
        sites = "--sites", config["data"]["source"], self.source
        arguments = "predict", checkpoint, *sites, f"--run_folder={self.folder.resolve()}"
        seconds = SECONDS_PER_JOB + SECONDS_PER_CASE * len(self.sites.external.samples)
        cost = Cost(seconds, threads.thread_count(config), MEBIBYTES, costs.cards(self.trained))
        after = (training[trained],) if trained in training else ()
        return Task(self.label, arguments, self.folder.resolve() / store.LOG, cost, after)


@dataclass(frozen=True)
class ExternalRow:
    row: PlannedRow
    source: str
    sites: Sites
    jobs: tuple[ExternalJob, ...] = ()
    skipped: str = ""

    @property
    def label(self) -> str:
        return f"{self.sites.training.name} {self.row.name} on {self.sites.external.name}"

    def skip(self, reason: str) -> "ExternalRow":
        return replace(self, jobs=(), skipped=reason)


def plan(rows: Sequence[PlannedRow], external: Sequence[str], out: Path) -> list[ExternalRow]:
    """A data set is not external to itself."""
    named = list(dict.fromkeys(map(sources.absolute, external)))
    trained = {row.config["data"]["source"] for row in rows}
    refuse_equal_labels({source: sources.parse(source).name for source in [*trained, *named]})
    planned = []
    for source in named:
        manifest = sources.load(source)
        others = [row for row in rows if row.config["data"]["source"] != source]
        sites = {
            one: _require_external(Sites(one, manifest))
            for one in dict.fromkeys(r.manifest for r in others)
        }
        planned += [_row(row, source, sites[row.manifest], out) for row in others]
    if named and not planned:
        raise InputError("--external names only the training data. Name another data set.")
    return planned


def checked(
    tests: Sequence[ExternalRow], rows: Sequence[PlannedRow], server: Server
) -> list[ExternalRow]:
    """With those marked that cannot run. `rows` have been checked already."""
    skipped = {(row.manifest, row.name): row.skipped for row in rows}
    marked = [t.skip(why) if (why := skipped[t.row.manifest, t.row.name]) else t for t in tests]
    lacking = [n for n, test in enumerate(marked) if not all(job.done for job in test.jobs)]
    calls = [(marked[n].row.config, marked[n].source) for n in lacking]
    results = checking.in_children(worker.check_external, calls, server) if calls else []
    for n, found in zip(lacking, results, strict=True):
        if found.unsupported:
            marked[n] = marked[n].skip(found.unsupported)
    return marked


def _require_external(sites: Sites) -> Sites:
    if mismatch := overlap.task_mismatch(sites.seen, sites.external):
        raise InputError(mismatch)
    if all(sample.id in sites.shared_ids for sample in sites.external.samples):
        advice = " If the two sites only number their patients alike, give one's ids a prefix."
        raise InputError(
            f"No case of {sites.external.name} is external to {sites.training.name}. "
            + " ".join(one.finding for one in sites.shared)
            + (advice if any("id" in one.reason.split() for one in sites.shared) else "")
        )
    return sites


def _row(row: PlannedRow, source: str, sites: Sites, out: Path) -> ExternalRow:
    def jobs() -> Iterator[ExternalJob]:
        for job in row.jobs:
            folder = sites.home(out) / job.config["recipe"] / sites.key(job.folder, job.config)
            yield ExternalJob(job, source, sites, folder)

    skipped = row.skipped or needs.unmet(row.config.get("needs") or [], sites.external)
    return ExternalRow(row, source, sites, () if skipped else tuple(jobs()), skipped)
