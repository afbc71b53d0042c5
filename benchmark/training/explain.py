"""A run's heat maps on its test part: a sheet of cases, and the share of heat in the lesion."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from benchmark.runs import store
from benchmark.scoring.predictions import YOUDEN, decide
from benchmark.scoring.runs import read_run
from benchmark.training.restore import restore
from datamodules.preprocess.views import PLANES, Layout, pictures
from datamodules.utils.errors import InputError
from datamodules.utils.image_sheet import SIGNATURE, Tile, save_sheet
from datamodules.utils.overwriting import refuse_overwriting
from models.classifier import Classifier
from models.components.heat_maps import ATTENTION, GRAD_CAM, heat_maps, share_in_lesion
from models.probe.module import Probe
from models.training.loggers import quiet_lightning

SHEET = "heat_maps.png"
CASES_PER_KIND = 2
MAX_CASES = 2000
KINDS = {
    (True, True): "True positive",
    (False, False): "True negative",
    (False, True): "False positive",
    (True, False): "False negative",
}
IMAGE, UNIFORM = "Image, with the call and its probability", "Uniform map"
MEASURED = {
    GRAD_CAM: "heat_in_lesion",
    ATTENTION: "heat_in_lesion_attention",
    UNIFORM: "heat_in_lesion_uniform",
}


@dataclass(frozen=True)
class Explanation:
    sheet: Path
    # The mean share of heat in the lesion, by kind of map, over this many cases.
    shares: dict[str, float]
    outlined_cases: int
    # How many of those cases have a blank map, which is left out of its mean.
    blank: dict[str, int]


@dataclass(frozen=True)
class _Case:
    image: np.ndarray
    mask: np.ndarray
    maps: dict[str, np.ndarray]
    probability: float


def explain(folder: Path, out: Path | None = None) -> Explanation:
    """Also adds the shares to the run's measurements, where the report finds it."""
    run = _only_run(folder)
    run.verify(checkpoint=True)
    if out:
        refuse_overwriting(out, {SHEET: SIGNATURE})
    restored = restore(run.folder / store.CHECKPOINT)
    model, data = restored.cli.model, restored.data()
    if not (isinstance(model, Probe) or (isinstance(model, Classifier) and model.uses_gradients)):
        raise InputError(f"{run.record.recipe} has no network, so it has no heat maps.")
    tested = decide(read_run(run, "test"), YOUDEN, "test").set_index("id")
    called_positive = tested["decision"]
    positions = _positives_first(data.parts.test, data.labels)
    ids = [sample.id for sample in data.manifest.samples]
    if any(ids[position] not in called_positive for position in positions):
        raise InputError(f"{data.source} has changed since {folder} was trained. Train it again.")

    data = data.derive(loader_options=model.loader_options)
    with quiet_lightning():
        device = restored.cli.scoring_trainer().strategy.root_device
    network = model.eval().network.to(device).requires_grad_(False)
    shown: dict[str, list[_Case]] = {kind: [] for kind in KINDS.values()}
    shares: dict[str, list[float]] = defaultdict(list)
    for batch in data.evaluation_loader(positions):
        calls = torch.tensor([bool(called_positive[ids[position]]) for position in batch.position])
        inputs = (
            model.network_input(batch) if isinstance(model, Classifier) else model.inputs(batch)[0]
        )
        maps = heat_maps(network, inputs.to(device), calls.to(device), batch.layout)
        maps = {name: heat.cpu() for name, heat in maps.items()}
        masks = batch.mask.squeeze(1)
        for name, heat in (maps | {UNIFORM: torch.ones_like(masks)}).items():
            shares[name] += share_in_lesion(heat, masks)[masks.flatten(1).any(1) > 0].tolist()
        for row, outcome in enumerate(
            zip(batch.label.bool().tolist(), calls.tolist(), strict=True)
        ):
            if len(cases := shown[KINDS[outcome]]) < CASES_PER_KIND:
                own = {name: heat[row].numpy() for name, heat in maps.items()}
                score = expit(tested["logit"][ids[batch.position[row]]])
                cases.append(
                    _Case(batch.image[row].squeeze(0).numpy(), masks[row].numpy(), own, score)
                )

    sheet = (out or run.folder / "pictures") / SHEET
    _draw(shown, data.view.layout, sheet)
    by_case = pd.DataFrame(shares)
    means, blank = by_case.mean().dropna().to_dict(), by_case.isna().sum().to_dict()
    if out is None:
        run.add_measurements({MEASURED[name]: means[name] for name in MEASURED if name in means})
    return Explanation(sheet, means, len(by_case), blank)


def _only_run(folder: Path) -> store.Run:
    first, *others = store.runs_in(folder)
    if others:
        raise InputError(f"{folder} holds {1 + len(others)} runs. Name one, such as {first.folder}")
    return first


def _positives_first(positions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A test part can be as large as all of LUNA16's candidates."""
    return np.sort(positions[np.argsort(-labels[positions], kind="stable")[:MAX_CASES]])


def _draw(shown: dict[str, list[_Case]], layout: Layout, path: Path) -> None:
    cases = [(f"{kind}, {c.probability:.2f}", c) for kind, own in shown.items() for c in own]
    planes = [f" ({name})" for name in PLANES] if layout in ("planes", "volume") else [""]
    rows = {}
    for index, plane in enumerate(planes):
        for name in (IMAGE, *cases[0][1].maps):
            rows[name + plane] = [_tile(case, kind, name, layout, index) for kind, case in cases]
    save_sheet(rows, path)


def _tile(case: _Case, caption: str, name: str, layout: Layout, plane: int) -> Tile:
    image, mask = (pictures(array, layout)[plane] for array in (case.image, case.mask))
    heat = pictures(case.maps[name], layout)[plane] if name in case.maps else None
    return Tile(image, caption, mask, heat)
