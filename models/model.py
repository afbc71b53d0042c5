"""The base of every recipe's LightningModule: batches in, one logit a sample out."""

from pathlib import Path
from typing import Any

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional

from datamodules.budget import Budget
from datamodules.feed import Batch, Feed
from datamodules.module import NoduleData
from models.backbone import backbones
from models.epochs import Resumable, derive_seed
from models.steps import Steps
from models.weights import weights_file


class Model(Resumable):
    """A model without gradients needs only `fit_steps` and `score`."""

    def __init__(self) -> None:
        super().__init__()
        self.scored: list[tuple[Tensor, Tensor]] = []
        self.figures: dict[str, float] = {}

    def score(self, batch: Batch) -> Tensor:
        """Each sample's log-odds of the positive class."""
        raise NotImplementedError

    def fit_steps(self, steps: Steps) -> None:
        """Fit whatever comes before the last phase. Results must end up in the state dict."""

    def epochs(self, budget: Budget) -> int:
        """The length of the last phase, which the outer Trainer runs."""
        return 0

    def feed(self) -> Feed:
        return Feed(seed=derive_seed(self.seed, "feed"))

    def check(self, data: NoduleData) -> None:
        """Raise InputError for what would stop training later. Sweeps call this before any job."""
        for backbone in backbones(self):
            if backbone.pretrained:
                weights_file(backbone.name)

    def measurements(self, data: NoduleData) -> dict[str, Any]:
        """The contents of measurements.json."""
        return {}

    def notes(self) -> list[str]:
        """What a reader of this run's results must be told."""
        return []

    def draw(self, data: NoduleData, folder: Path) -> None:
        """Write figures/*.png, and pictures/*.png for those that show the user's images."""

    @property
    def data(self) -> NoduleData:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def setup(self, stage: str) -> None:
        self.data.feed = self.feed()

    def configure_optimizers(self) -> Any:
        return None

    def training_step(self, batch: Batch) -> Tensor | None:
        return None

    def validation_step(self, batch: Batch) -> None:
        self.scored.append((batch.position, self.score(batch)))

    test_step = predict_step = validation_step

    def take_scores(self) -> tuple[Tensor, Tensor]:
        """The positions and logits scored since the last call: each once, from all processes."""
        shares = [[(position.cpu(), logit.float().cpu()) for position, logit in self.scored]]
        self.scored = []
        if self.trainer.world_size > 1:
            shares *= self.trainer.world_size
            torch.distributed.all_gather_object(shares, shares[0])
        batches = [batch for share in shares for batch in share]
        positions, logits = (torch.cat(column) for column in zip(*batches, strict=True))
        unique = dict(zip(positions.tolist(), logits.tolist(), strict=True))
        order = sorted(unique)
        return torch.tensor(order), torch.tensor([unique[position] for position in order])

    def on_validation_epoch_end(self) -> None:
        self._summarise("val")

    def on_test_epoch_end(self) -> None:
        self._summarise("test")

    def _summarise(self, part: str) -> None:
        positions, logits = self.take_scores()
        labels = torch.from_numpy(self.data.labels)[positions].float()
        rankable = logits.isfinite().all() and 0 < labels.mean() < 1
        self.figures = {
            f"{part}_loss": functional.binary_cross_entropy_with_logits(logits, labels).item(),
            f"{part}_accuracy": ((logits >= 0) == labels).float().mean().item(),
        }
        if rankable:
            self.figures[f"{part}_auroc"] = float(roc_auc_score(labels, logits))
        self.log_dict(self.figures)
