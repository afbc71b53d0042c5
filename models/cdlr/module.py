"""The LightningModule of the `cdlr` recipe: the paper's five models."""

from collections.abc import Sequence
from dataclasses import astuple
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from datamodules.errors import InputError, UnsupportedError
from datamodules.feed import Batch
from datamodules.manifest import Sample
from datamodules.module import NoduleData
from models import cost
from models.cdlr import clinical, extraction
from models.cdlr.deep import Encoder, Projection
from models.cdlr.fitting import Training, Validation, fit
from models.cdlr.radiomic import FeatureSet, Radiomics, feature_names
from models.cdlr.record import Record
from models.cdlr.selection import Screening, patients_in_smaller_class
from models.cdlr.svm import Svm
from models.classifier import train_as_step
from models.epochs import derive_seed
from models.model import Model
from models.phase import Phase
from models.plain import Plain, PlainNetwork
from models.steps import Fitted, Steps

# Two inner folds, each of which is divided again for the LASSO.
FEWEST_PATIENTS = 4


class Cdlr(Model):
    """An SVM on selected features. `fitted` and the network's weights are all that it needs.

    Args:
        inputs: Clinical variables, radiomics (rad), deep features (dtl), those two (dlr), or all.
        feature_set: 1,218 true 2-D radiomic features, or the paper's 1,561 of a one-slice volume.
        bins: The grey levels that texture features divide a lesion's range into.
        backbone: A timm network with its weights' tag.
        pretrained: Start from ImageNet weights.
        tuning: How the network trains.
        components: The principal components of its features that are kept.
        screening: What a feature must pass.
        costs: The values of the SVM's C to choose from.
    """

    def __init__(
        self,
        inputs: Literal["clinical", "rad", "dtl", "dlr", "cdlr"] = "cdlr",
        feature_set: FeatureSet = "2d",
        bins: int = 32,
        backbone: str = "resnet50.tv_in1k",
        pretrained: bool = True,
        tuning: Phase = Phase(),
        components: int = 128,
        screening: Screening = Screening(),  # noqa: B008 (it is frozen)
        costs: Sequence[float] = (0.1, 1.0, 10.0),
    ) -> None:
        super().__init__()
        if bins < 2 or components < 1 or min(costs, default=0) <= 0:
            raise InputError("Give bins of 2 or more, components of 1 or more, and costs above 0.")
        self.inputs, self.feature_set, self.bins = inputs, feature_set, bins
        self.tuning, self.components = tuning, components
        self.screening, self.costs = screening, costs
        self.uses_covariates = inputs in ("clinical", "cdlr")
        self.uses_radiomics = inputs in ("rad", "dlr", "cdlr")
        is_deep = inputs in ("dtl", "dlr", "cdlr")
        self.network = PlainNetwork(backbone, pretrained) if is_deep else None
        self.to(memory_format=torch.channels_last)
        self.fitted: Fitted = {}
        self.encoder: Encoder | None = None

    def check(self, data: NoduleData) -> None:
        if not find_spec("shap"):  # which even the inputs that need no radiomics draw with
            raise UnsupportedError(
                'cdlr needs shap: pip install ".[radiomics]" in the project folder.'
            )
        super().check(data)
        train = data.parts.train
        if patients_in_smaller_class(data.labels[train], _groups(data, train)) < FEWEST_PATIENTS:
            raise UnsupportedError(
                f"cdlr needs {FEWEST_PATIENTS} patients of each class in the training part."
            )
        if self.inputs == "clinical" and not self._terms(data):
            raise UnsupportedError(
                "The clinical model needs columns that vary, under `covariates` in a data card."
            )
        if self.uses_radiomics:
            feature_names(self._radiomics(data))

    def fit_steps(self, steps: Steps) -> None:
        data, train, val = steps.data, steps.data.parts.train, steps.data.parts.val
        samples, terms = _samples(data, train), self._terms(data)
        icc, outline, components = np.empty(0), None, 0
        names: list[str] = []
        self.fitted = {}
        if self.uses_radiomics:
            settings = self._radiomics(data)
            self.fitted["radiomics"] = astuple(settings)
            extraction.table(_samples(data, np.r_[train, val]), settings)  # in one go
            icc, outline = extraction.repeatability(samples, settings)
            names += feature_names(settings)
        if self.network:
            self._tune(steps, self.network)
            projection = Projection.fit(self._pooled(_images(data, train)), self.components)
            self.fitted["projection"], components = _to_tensors(projection), len(projection.axes)
            names += [f"DL_{index}" for index in range(components)]

        def features(part: np.ndarray) -> np.ndarray:
            return self._features(_samples(data, part), _images(data, part), terms)

        training = Training(
            features(train), data.labels[train], _groups(data, train), icc, components, terms
        )
        validation = Validation(features(val), data.labels[val]) if self.network else None
        seed = derive_seed(self.seed, "inner folds")
        result = fit(training, validation, self.screening, self.costs, seed)
        # New cases need only the clinical columns that were kept.
        screened = result.selected.screened
        kept = [terms[index] for index in screened.kept] if screened else []
        imaging = [column for column in result.selected.columns if column < len(names)]
        self.fitted |= {
            "terms": kept,
            "columns": [*imaging, *range(len(names), len(names) + len(kept))],
            "svm": _to_tensors(result.svm),
        }
        names += [term["name"] for term in terms]
        self.record = Record(self.inputs, training, result, names, outline)

    def _tune(self, steps: Steps, network: PlainNetwork) -> None:
        start = network.backbone.name, network.backbone.pretrained
        weights = train_as_step(
            steps, "deep model", start, lambda: Plain(*start, phase=self.tuning), self.tuning
        )
        network.load_state_dict(weights)
        if steps.trainer_settings["accelerator"] != "cpu" and torch.cuda.is_available():
            network.cuda()

    def _terms(self, data: NoduleData) -> list[clinical.Term]:
        variables = data.manifest.covariates if self.uses_covariates else ()
        return clinical.code(_samples(data, data.parts.train), variables)

    def _radiomics(self, data: NoduleData) -> Radiomics:
        return Radiomics.within(self.feature_set, self.bins, data.budget.radiomics_filters)

    def get_extra_state(self) -> Fitted:
        return self.fitted

    def set_extra_state(self, state: Fitted) -> None:
        self.fitted, self.encoder = state, None

    def setup(self, stage: str) -> None:
        """Extract a part's radiomics together, since a batch is too small for many cores."""
        super().setup(stage)
        part = {"validate": "val", "test": "test"}.get(stage, self.data.predicted_part)
        if self.uses_radiomics:
            samples = _samples(self.data, getattr(self.data.parts, part))
            extraction.table(samples, Radiomics(*self.fitted["radiomics"]))

    def score(self, batch: Batch) -> Tensor:
        samples = _samples(self.data, batch.position.tolist())
        svm = Svm(*_to_arrays(self.fitted["svm"]))
        return torch.from_numpy(svm(self._selected_features(samples, batch.image)))

    def _selected_features(self, samples: list[Sample], images: Tensor) -> np.ndarray:
        return self._features(samples, images, self.fitted["terms"])[:, self.fitted["columns"]]

    def _features(
        self, samples: list[Sample], images: Tensor, terms: list[clinical.Term]
    ) -> np.ndarray:
        blocks = []
        if self.uses_radiomics:
            blocks.append(extraction.table(samples, Radiomics(*self.fitted["radiomics"])))
        if self.network:
            blocks.append(Projection(*_to_arrays(self.fitted["projection"]))(self._pooled(images)))
        return np.hstack([*blocks, clinical.design(samples, terms)])

    def _pooled(self, images: Tensor) -> np.ndarray:
        assert self.network
        self.encoder = self.encoder or Encoder(self.network)
        return self.encoder(images)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        size = cost.complexity(self.network, data.view.size) if self.network else {}
        return size | self.record.measurements()

    def notes(self) -> list[str]:
        return self.record.notes()

    def draw(self, data: NoduleData, folder: Path) -> None:
        from models.cdlr import figures

        val = data.parts.val
        cases = self._selected_features(_samples(data, val), _images(data, val))
        figures.draw(self.record, cases, folder / "figures")


def _samples(data: NoduleData, positions: Sequence[int] | np.ndarray) -> list[Sample]:
    return [data.manifest.samples[position] for position in positions]


def _images(data: NoduleData, positions: np.ndarray) -> Tensor:
    return torch.tensor(data.prepared.images[positions])[:, None]


def _groups(data: NoduleData, positions: np.ndarray) -> np.ndarray:
    return np.array([sample.group for sample in _samples(data, positions)])


def _to_tensors(values: Sequence[Any]) -> list[Tensor]:
    return [torch.tensor(np.asarray(value)) for value in values]


def _to_arrays(tensors: Sequence[Tensor]) -> list[Any]:
    return [tensor.cpu().numpy() for tensor in tensors]
