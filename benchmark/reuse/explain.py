"""A run's heat maps on its test part: a sheet of cases, and the share of heat in the lesion."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from benchmark.scoring.predictions import YOUDEN, decide
from benchmark.scoring.runs import read_run
from benchmark.sweep import store
from benchmark.training.trained import reopen
from datamodules.errors import InputError
from datamodules.storage import write_text
from models.classifier import to_unit_range
from models.explain import GRAD_CAM, heat_maps, share_in_lesion

CASES_A_KIND = 2
MOST_CASES = 2000
KINDS = {
    (True, True): "True positive",
    (False, False): "True negative",
    (False, True): "False positive",
    (True, False): "False negative",
}
UNIFORM = "Uniform map"


@dataclass(frozen=True)
class Explanation:
    sheet: Path
    # The mean share of heat in the lesion, by kind of map, over this many cases.
    shares: dict[str, float]
    outlined_cases: int


@dataclass(frozen=True)
class _Case:
    image: np.ndarray
    mask: np.ndarray
    maps: dict[str, np.ndarray]


def explain(folder: Path, out: Path | None = None) -> Explanation:
    """Also adds Grad-CAM's share to the run's measurements, where the report finds it."""
    run = _only_run(folder)
    cli, _ = reopen(run.folder / store.CHECKPOINT)
    network, data = getattr(cli.model, "network", None), cli.datamodule
    if network is None:
        raise InputError(f"{run.record.recipe} has no network, so it has no heat maps.")
    called_positive = _decisions(run)
    positions = _positives_first(data.parts.test, data.labels)
    ids = [sample.id for sample in data.manifest.samples]
    if any(ids[position] not in called_positive for position in positions):
        raise InputError(f"{data.source} has changed since {folder} was trained. Train it again.")

    data.feed, device = cli.model.feed(), cli.trainer.strategy.root_device
    network.to(device).requires_grad_(False)
    shown: dict[str, list[_Case]] = {kind: [] for kind in KINDS.values()}
    shares: dict[str, list[float]] = defaultdict(list)
    for batch in data.evaluation_loader(positions):
        calls = torch.tensor([bool(called_positive[ids[position]]) for position in batch.position])
        inputs = to_unit_range(cli.model.on_before_batch_transfer(batch, 0).image)
        maps = heat_maps(network, inputs.to(device), calls.to(device))
        maps = {name: heat.cpu() for name, heat in maps.items()}
        masks = batch.mask[:, 0]
        for name, heat in (maps | {UNIFORM: torch.ones_like(masks)}).items():
            shares[name] += share_in_lesion(heat, masks)[masks.flatten(1).any(1) > 0].tolist()
        for row, outcome in enumerate(
            zip(batch.label.bool().tolist(), calls.tolist(), strict=True)
        ):
            if len(cases := shown[KINDS[outcome]]) < CASES_A_KIND:
                own = {name: heat[row].numpy() for name, heat in maps.items()}
                cases.append(_Case(batch.image[row, 0].numpy(), masks[row].numpy(), own))

    sheet = (out or run.folder / "pictures") / "heat_maps.png"
    _draw(shown, sheet)
    means = {name: float(np.mean(values)) for name, values in shares.items() if values}
    if GRAD_CAM in means and out is None:
        found = {"heat_in_lesion": means[GRAD_CAM], "heat_in_lesion_uniform": means[UNIFORM]}
        measurements = json.dumps(run.measurements() | found, indent=2)
        write_text(run.folder / store.MEASUREMENTS, measurements)
    return Explanation(sheet, means, len(shares[UNIFORM]))


def _only_run(folder: Path) -> store.Run:
    first, *others = store.runs_in(folder)
    if others:
        raise InputError(f"{folder} holds {1 + len(others)} runs. Name one, such as {first.folder}")
    return first


def _decisions(run: store.Run) -> pd.Series:
    return decide(read_run(run, "test"), YOUDEN, "test").set_index("id")["decision"]


def _positives_first(positions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A test part can be as large as all of LUNA16's candidates."""
    return np.sort(positions[np.argsort(-labels[positions], kind="stable")[:MOST_CASES]])


def _draw(shown: dict[str, list[_Case]], path: Path) -> None:
    cases = [(kind, case) for kind, of_kind in shown.items() for case in of_kind]
    rows = ["Image", *cases[0][1].maps]
    figure = Figure(figsize=(1.7 * len(cases) + 0.4, 1.75 * len(rows) + 0.3), layout="constrained")
    grid = figure.subplots(len(rows), len(cases), squeeze=False)
    for column, (kind, case) in zip(grid.T, cases, strict=True):
        column[0].set_title(kind, fontsize=10)
        for axes, name in zip(column, rows, strict=True):
            axes.imshow(case.image, cmap="gray", vmin=0, vmax=255)
            if name in case.maps:
                axes.imshow(case.maps[name], cmap="inferno", alpha=0.55)
            if case.mask.any():
                axes.contour(case.mask, levels=[0.5], colors="cyan", linewidths=0.8)
            axes.set(xticks=[], yticks=[])
    for axes, name in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
