"""The LightningModule of the `cdlr` recipe: the paper's five models."""

from collections.abc import Sequence
from dataclasses import astuple
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from datamodules.dataset import Batch
from datamodules.module import NoduleData
from datamodules.utils.errors import InputError, UnsupportedError
from datamodules.utils.keys import derive_seed
from models.cdlr import clinical, extraction
from models.cdlr.deep import Projection
from models.cdlr.fitting import Training, Validation, fit
from models.cdlr.radiomic import FeatureSet, Radiomics, feature_names
from models.cdlr.selection import Screening, patients_in_smaller_class
from models.cdlr.summary import Summary
from models.cdlr.svm import Svm
from models.classifier import Classifier
from models.components import cost
from models.components.features import cached_features
from models.components.fitted import FittedState
from models.components.inputs import to_unit_range
from models.plain import PlainNetwork
from models.training.phase import Phase
from models.training.stages import Stages

# Two inner folds, each of which is divided again for the LASSO.
MIN_PATIENTS = 4


class Cdlr(FittedState, Classifier, cuda_graph_safe=True):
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
        radiomics_filters: The only image filters that radiomics may use. Null allows all.
    """

    phase_name = "deep model"
    network: Any

    def __init__(
        self,
        inputs: Literal["clinical", "rad", "dtl", "dlr", "cdlr"] = "cdlr",
        feature_set: FeatureSet = "2d",
        bins: int = 32,
        backbone: str = "resnet50.tv_in1k",
        pretrained: bool = True,
        tuning: Phase = Phase(),
        components: int = 128,
        screening: Screening = Screening(),
        costs: Sequence[float] = (0.1, 1.0, 10.0),
        radiomics_filters: list[str] | None = None,
    ) -> None:
        is_deep = inputs in ("dtl", "dlr", "cdlr")
        super().__init__(PlainNetwork(backbone, pretrained) if is_deep else nn.Identity(), tuning)
        if bins < 2 or components < 1 or min(costs, default=0) <= 0:
            raise InputError("Give bins of 2 or more, components of 1 or more, and costs above 0.")
        self.variant, self.components = inputs, components
        self.screening, self.costs = screening, costs
        self.uses_gradients = is_deep
        self.shared_network = (backbone, pretrained) if is_deep else None
        self.radiomics = None
        if inputs in ("rad", "dlr", "cdlr"):
            self.radiomics = Radiomics.within(feature_set, bins, radiomics_filters)
        self.uses_mask = self.needs_lengths = self.radiomics is not None
        self.fitted = {}

    @property
    def epochs(self) -> int:
        return super().epochs if self.uses_gradients else 1

    def check(self, data: NoduleData) -> None:
        if not find_spec("shap"):  # which even the inputs that need no radiomics draw with
            raise UnsupportedError(
                'cdlr needs shap: pip install ".[radiomics]" in the project folder.'
            )
        super().check(data)
        train = data.parts.train
        if patients_in_smaller_class(data.labels[train], _groups(data, train)) < MIN_PATIENTS:
            raise UnsupportedError(
                f"cdlr needs {MIN_PATIENTS} patients of each class in the training part."
            )
        if self.variant == "clinical" and not self._terms(data):
            raise UnsupportedError(
                "The clinical model needs columns that vary, under `covariates` in a data card."
            )
        if self.radiomics:
            feature_names(self.radiomics)

    def check_external(self, trained_on: NoduleData, data: NoduleData) -> None:
        variables = {term["variable"] for term in self._terms(trained_on)}
        if lacking := sorted(variables - set(data.manifest.covariates)):
            raise UnsupportedError(
                f"It trains on covariates that these data lack: {', '.join(lacking)}."
            )

    def network_logits(self, image: Tensor) -> Tensor:
        return self.network(image)

    def fit_stages(self, stages: Stages) -> None:
        if not self.uses_gradients:
            self.fit_head(stages.data)

    def fit_head(self, data: NoduleData) -> None:
        """Select features and fit the SVM."""
        train, val, terms = data.parts.train, data.parts.val, self._terms(data)
        samples = data.samples(np.r_[train, val])
        icc, outline, names = np.empty(0), None, []
        fitted: dict[str, Any] = {}
        radiomic = deep = np.empty((len(samples), 0))
        if self.radiomics:
            fitted["radiomics"] = astuple(self.radiomics)
            radiomic = extraction.table(samples, self.radiomics)
            icc, outline = extraction.repeatability(data.samples(train), self.radiomics)
            names += feature_names(self.radiomics)
        if self.uses_gradients:
            pooled = self._cached_pooled(data, np.r_[train, val])
            projection = Projection.fit(pooled[: len(train)], self.components)
            fitted["projection"], deep = list(projection), projection(torch.tensor(pooled)).numpy()
            names += [f"DL_{index}" for index in range(deep.shape[1])]
        features = np.hstack([radiomic, deep, clinical.design(samples, terms)])
        of_train, of_val = np.split(features, [len(train)])

        groups = _groups(data, train)
        training = Training(of_train, data.labels[train], groups, icc, deep.shape[1], terms)
        validation = Validation(of_val, data.labels[val]) if self.uses_gradients else None
        seed = derive_seed(self.seed, "inner folds")
        result = fit(training, validation, self.screening, self.costs, seed)
        # New cases need only the clinical columns that were kept.
        screened = result.selected.screened
        kept = [terms[index] for index in screened.kept] if screened else []
        imaging = [column for column in result.selected.columns if column < len(names)]
        self.fitted = fitted | {
            "terms": kept,
            "columns": [*imaging, *range(len(names), len(names) + len(kept))],
            "svm": list(result.svm),
        }
        names += [term["name"] for term in terms]
        self.summary = Summary(self.variant, training, result, names, outline)
        self.validation_features = of_val[:, result.selected.columns]

    def _terms(self, data: NoduleData) -> list[clinical.Term]:
        variables = data.manifest.covariates if self.variant in ("clinical", "cdlr") else ()
        return clinical.code(data.samples(data.parts.train), variables)

    def _cached_pooled(self, data: NoduleData, positions: np.ndarray) -> np.ndarray:
        images = torch.tensor(data.prepared.images[positions])[:, None]
        return cached_features(
            self.network, lambda batch: self._pooled(to_unit_range(batch.to(self.device))), images
        )

    def _pooled(self, image: Tensor) -> Tensor:
        # In fp32 everywhere: z-scores would magnify bf16's rounding in the small components.
        with torch.autocast(image.device.type, enabled=False):
            return self.network.features(image).double()

    def _fitted_radiomics(self) -> Radiomics | None:
        return Radiomics(*self.fitted["radiomics"]) if "radiomics" in self.fitted else None

    def on_predict_start(self) -> None:
        """Extract all cases' radiomics together, since a batch is too small for many cores."""
        data, settings = self.trainer.datamodule, self._fitted_radiomics()
        if data and settings:
            extraction.table(data.samples(data.parts.test), settings)

    on_test_start = on_predict_start

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        samples = batch.cases.samples
        features = clinical.design(samples, self.fitted["terms"])
        if settings := self._fitted_radiomics():
            features = np.hstack([extraction.table(samples, settings), features])
        return self.network_input(batch), torch.tensor(features, device=self.device)

    def example_inputs(self) -> tuple[Tensor, ...]:
        return *super().example_inputs(), self._missing_features(2)

    def _missing_features(self, cases: int) -> Tensor:
        settings = self._fitted_radiomics()
        count = (settings.count if settings else 0) + len(self.fitted["terms"])
        return torch.full((cases, count), torch.nan, dtype=torch.float64, device=self.device)

    def forward(self, image: Tensor, features: Tensor | None = None) -> Tensor:
        """`features` holds the radiomic, then the clinical ones. Missing ones count as average."""
        if features is None:
            features = self._missing_features(image.shape[0])
        if self.uses_gradients:
            deep = Projection(*self.fitted["projection"])(self._pooled(image))
            edge = features.shape[1] - len(self.fitted["terms"])
            features = torch.cat([features[:, :edge], deep, features[:, edge:]], dim=1)
        return Svm(*self.fitted["svm"]).log_odds(features[:, self.fitted["columns"]])

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        size = cost.complexity(self.network, data.view.size) if self.uses_gradients else {}
        return size | self.summary.measurements()

    def notes(self) -> list[str]:
        return super().notes() + self.summary.notes()

    def remarks(self) -> list[str]:
        return self.summary.remarks()

    def draw(self, data: NoduleData, folder: Path) -> None:
        from models.cdlr import figures

        figures.draw(self.summary, self.validation_features, folder / "figures")


def _groups(data: NoduleData, positions: np.ndarray) -> np.ndarray:
    return np.array([sample.group for sample in data.samples(positions)])
