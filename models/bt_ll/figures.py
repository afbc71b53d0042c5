"""The frequency responses of Figures 5 to 8: prototype, Tustin, and the deployed 2-D operator."""

from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import freqz

from models.bt_ll.filters import GAUSSIAN, LAPLACIAN, Compensator, FirstOrderFilter

BranchName = Literal["lag", "lead"]


def prototype(section: FirstOrderFilter, omega: np.ndarray) -> np.ndarray:
    """The continuous response at the frequencies that Tustin's substitution maps `omega` to."""
    s = 2j / section.sampling_time * np.tan(omega / 2)
    return section.gain * (1 + section.zero_time * s) / (1 + section.pole_time * s)


def tustin(section: FirstOrderFilter, omega: np.ndarray) -> np.ndarray:
    return freqz(section.b, section.a, worN=omega.ravel())[1].reshape(omega.shape)


def deployed(
    settings: Compensator, branch: BranchName, down: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """The branch as the network applies it, away from the borders. Being symmetric, it is real."""
    section, kernel = (settings.lag, GAUSSIAN) if branch == "lag" else (settings.lead, LAPLACIAN)
    response = (tustin(section, down).real + tustin(section, across).real) / 2
    if settings.spatial_filters:
        response *= sum(
            weight * np.cos((row - 1) * down + (column - 1) * across)
            for (row, column), weight in np.ndenumerate(kernel)
        )
    return response if branch == "lag" else 1 + settings.edge_strength * response


def draw_responses(settings: Compensator, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    branches: list[BranchName] = ["lag", "lead"]
    paths = []
    for branch in branches:
        if settings.branches in (branch, "both"):
            paths.append(folder / f"Frequency_response_of_the_{branch}_branch.png")
            _figure(settings, branch).savefig(paths[-1], dpi=130)
    return paths


def _figure(settings: Compensator, branch: BranchName) -> Figure:
    figure = Figure(figsize=(9, 6.6), layout="constrained")
    (gain, phase), maps = figure.subplots(2, 2)
    section, omega = getattr(settings, branch), np.linspace(0, np.pi, 200, endpoint=False)
    curves = {
        "Prototype": (prototype(section, omega), "-"),
        "Tustin": (tustin(section, omega), "--"),
        "Deployed, along an axis": (deployed(settings, branch, omega, 0 * omega), "-"),
        "Deployed, diagonal": (deployed(settings, branch, omega, omega), ":"),
    }
    for label, (response, style) in curves.items():
        gain.plot(omega / np.pi, np.abs(response), style, label=label)
        phase.plot(omega / np.pi, np.angle(response, deg=True), style)
    frequency = "Frequency (π rad/pixel)"
    gain.set(xlabel=frequency, ylabel="Gain")
    phase.set(xlabel=frequency, ylabel="Phase (degrees)")
    figure.legend(loc="outside upper center", ncols=len(curves), frameon=False)

    axis = np.linspace(-np.pi, np.pi, 129)
    plane = deployed(settings, branch, *np.meshgrid(axis, axis, indexing="ij")).round(12) + 0.0
    panels = [("gain", np.abs(plane), None), ("phase (degrees)", np.angle(plane, deg=True), 180)]
    for axes, (title, values, top) in zip(maps, panels, strict=True):
        figure.colorbar(axes.imshow(values, extent=(-1, 1, -1, 1), vmin=0, vmax=top), ax=axes)
        axes.set(title=f"Deployed 2-D {title}", xlabel=frequency, ylabel=frequency)
    return figure
