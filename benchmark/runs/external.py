"""An external test: a trained run's scores on another data set, in a run folder of their own."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from datamodules.audit import overlap
from datamodules.manifest import Exclusion, Manifest
from datamodules.utils.keys import content_key, source_key

FOLDER, PROTOCOL = "external", "external"
# The code between a checkpoint and its scores.
JOB_CODE = [Path(__file__).parents[1] / "training" / name for name in ("external.py", "restore.py")]


@dataclass(frozen=True, eq=False)
class Sites:
    """The data set that models were trained on, and the one that they are tested on."""

    training: Manifest
    external: Manifest

    @cached_property
    def seen(self) -> overlap.Seen:
        """The whole training set, so that every fold and recipe is scored on the same cases."""
        return overlap.seen(self.training, self.training.samples)

    @cached_property
    def shared(self) -> tuple[Exclusion, ...]:
        return overlap.shared(self.seen, self.external, self.external.samples)

    @cached_property
    def shared_ids(self) -> set[str]:
        return {case for one in self.shared for case in one.ids}

    @cached_property
    def version(self) -> str:
        data = (self.training.fingerprint(), self.external.fingerprint())
        return content_key(data, dict(self.external.options), sorted(self.shared_ids))

    def home(self, out: Path) -> Path:
        return out / FOLDER / self.external.name / self.training.name

    def key(self, trained: Path) -> str:
        """`trained` is the folder of the run that is tested."""
        return content_key(trained.name, self.version, source_key(*JOB_CODE))
