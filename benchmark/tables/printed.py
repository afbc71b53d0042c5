"""A value as a paper prints it, and the numbers that it can stand for."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

NOT_AVAILABLE = "n/a"
UNITS: dict[str, int | Decimal] = {"": 1, "s": 1, "min": 60, "%": Decimal("0.01"), "M": 10**6}
FORM = re.compile(
    r"(?P<bound>[<>]?)(?P<digits>[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?) ?(?P<unit>%|M|min|s|)"
    r"( \(.*\))?"
)


@dataclass(frozen=True)
class Printed:
    text: str
    digits: Decimal
    unit: str
    # "<" or ">" where the paper gives only a limit.
    bound: str

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if text == NOT_AVAILABLE:
            return None
        if not (found := FORM.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
            raise ValueError(
                f"{text!r} is no printed value. Write it like 0.90, 89.73%, 1,073, 11.24 M, "
                f"42 min, <0.05 or {NOT_AVAILABLE}, with | between values"
            )
        return cls(text, Decimal(found["digits"].replace(",", "")), found["unit"], found["bound"])

    @property
    def value(self) -> Decimal:
        """In the units of results.csv: a share, a count or seconds."""
        return self.digits * UNITS[self.unit]

    @property
    def decimals(self) -> int:
        return -int(self.digits.as_tuple().exponent)

    @property
    def step(self) -> float:
        """One unit in the last digit."""
        return float(UNITS[self.unit]) / 10**self.decimals

    def span(self, truncated: bool, slip: int = 0) -> tuple[float, float]:
        """The numbers that print as this one, or as one that is `slip` steps away."""
        value = float(self.value)
        if self.bound:
            return (value, math.inf) if self.bound == ">" else (-math.inf, value)
        hair = 1e-9  # lets 0.875 print as 0.88, but not 0.91 as 0.90, whatever binary makes of them
        inward, outward = 0.5 + slip + hair, (1 - hair if truncated else 0.5 + hair) + slip
        below, above = (outward, inward) if value < 0 else (inward, outward)
        return value - below * self.step, value + above * self.step

    def like(self, value: float) -> str:
        """Another number in this one's unit, with at least its digits."""
        decimals = max(self.decimals, 1 if self.unit == "%" else 2)
        return with_unit(f"{value / float(UNITS[self.unit]):z.{decimals}f}", self.unit)


def with_unit(number: str, unit: str) -> str:
    return number + (unit if unit in ("", "%") else f" {unit}")
