"""Families of paired tests, corrected together."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from benchmark.scoring.significance import Significance, holm

LEVEL = 0.05
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class AdjustedTest:
    """One test, with its p-value after Holm's correction for its family."""

    test: Significance
    p_holm: float

    @property
    def verdict(self) -> str:
        if np.isnan(self.p_holm):
            return "undefined"
        return "detectable" if self.p_holm < LEVEL else "not detectable"


def adjust(family: Mapping[Key, Significance]) -> dict[Key, AdjustedTest]:
    adjusted = holm([test.p for test in family.values()])
    return dict(zip(family, map(AdjustedTest, family.values(), adjusted), strict=True))
