"""The compensator's fixed filters: two 3x3 kernels and two first-order sections."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from datamodules.utils.errors import InputError

GAUSSIAN = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]]) / 16  # Eq. 16
LAPLACIAN = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]) / 8  # Eq. 17


@dataclass(frozen=True)
class FirstOrderFilter:
    """The prototype K (1 + zero_time s) / (1 + pole_time s), under Tustin's rule (Eq. 3)."""

    gain: float
    zero_time: float
    pole_time: float
    sampling_time: float

    @property
    def b(self) -> tuple[float, float]:
        step, time = self.sampling_time, self.zero_time
        return self.gain * (step + 2 * time), self.gain * (step - 2 * time)

    @property
    def a(self) -> tuple[float, float]:
        return self.sampling_time + 2 * self.pole_time, self.sampling_time - 2 * self.pole_time

    @property
    def pole(self) -> float:
        return -self.a[1] / self.a[0] if self.a[0] else np.inf

    @property
    def impulse_response(self) -> tuple[float, float]:
        """Its first two values. Each later one is the pole times the one before."""
        first = self.b[0] / self.a[0]
        return first, self.b[1] / self.a[0] + self.pole * first


@dataclass(frozen=True)
class Compensator:
    """The settings of a Lag-Lead module.

    Args:
        t1: The lag branch's time constant.
        t2: The edge branch's time constant.
        alpha: The ratio of the lag branch's zero time to its pole time.
        beta: The ratio of the edge branch's pole time to its zero time.
        gain: K.
        sampling_time: Ts.
        edge_strength: Lambda in Eq. 13.
        branches: The branches that join the identity.
        spatial_filters: Apply the Gaussian and Laplacian kernels before the recurrences.
    """

    t1: float = 0.2
    t2: float = 0.1
    alpha: float = 0.2
    beta: float = 5.0
    gain: float = 1.0
    sampling_time: float = 1.0
    edge_strength: float = 1.0
    branches: Literal["both", "lag", "lead"] = "both"
    spatial_filters: bool = True

    def __post_init__(self) -> None:
        for setting, section in (("t1", self.lag), ("t2", self.lead)):
            if abs(section.pole) >= 1:
                raise InputError(
                    f"{setting} = {getattr(self, setting)} puts the pole at {section.pole:.3g}, "
                    "which is unstable. Keep t1, t2, beta and sampling_time above 0."
                )

    @property
    def lag(self) -> FirstOrderFilter:
        """As Table 3 has it. Eq. 2 and 5 give other coefficients."""
        return FirstOrderFilter(self.gain, self.alpha * self.t1, self.t1, self.sampling_time)

    @property
    def lead(self) -> FirstOrderFilter:
        """Eq. 11."""
        return FirstOrderFilter(self.gain, self.t2, self.beta * self.t2, self.sampling_time)
