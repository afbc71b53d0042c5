"""An external test: a trained run's scores on another data set, in a run folder of their own."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmark.config import needs
from benchmark.config.recipes import Config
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

    def key(self, trained: Path, config: Config) -> str:
        """Of the test of the run that has this folder and config."""
        shown = needs.data_version(config, self.external)
        return content_key(trained.name, self.version, shown, source_key(*JOB_CODE))
