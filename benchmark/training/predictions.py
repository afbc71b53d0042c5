"""A model's logits for some of a DataModule's cases, as the rows of predictions.csv."""

from dataclasses import replace

import pandas as pd
import torch
from pytorch_lightning import Trainer

from datamodules.module import NoduleData
from datamodules.utils.errors import DivergedError
from models.base import Model


def predict(trainer: Trainer, model: Model, data: NoduleData, part: str = "test") -> pd.DataFrame:
    """`trainer` has one device, so that the logits come in the order of the cases."""
    positions = getattr(data.parts, part)
    chosen = data.derive(parts=replace(data.parts, test=positions))
    logits = torch.cat(trainer.predict(model, datamodule=chosen))  # type: ignore[arg-type]
    if not logits.isfinite().all():
        raise DivergedError("Some scores are not numbers. Set trainer.precision to 32-true.")
    rows = [(s.id, s.patient, part, s.label) for s in data.samples(positions[: len(logits)])]
    table = pd.DataFrame(rows, columns=["id", "patient", "part", "label"])
    return table.astype({"label": "Int64"}).assign(logit=logits.numpy())
