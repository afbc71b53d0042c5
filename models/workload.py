"""What fitting a model is expected to cost, as plain values that planning can read."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class PartSizes:
    train: int
    # The training cases of the smaller class.
    scarce: int
    val: int
    test: int


@dataclass(frozen=True)
class Work:
    """One piece of a fit, on one core."""

    seconds: float
    mebibytes: float = 0
    # Fits whose work has the same key compute it once: on one split and seed, or on one data set.
    key: str = ""
    kind: Literal["stage", "last phase", "whole data set", "overhead"] = "stage"

    @property
    def is_per_split(self) -> bool:
        return self.kind != "whole data set"
