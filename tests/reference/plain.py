"""The papers' networks as a careful student would train them, for `make speed` to compare with.

Stock Lightning, the equations as written, every image decoded on every use, fp32, the default
layout. `--tuned` adds mixed precision, channels-last and loader workers. Settings and frozen
layers come from the recipes, so both sides do the same mathematics.
"""

import json
import os
import time
from argparse import ArgumentParser
from itertools import product
from pathlib import Path

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations
import cv2
import pandas as pd
import pytorch_lightning as pl
import timm
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from benchmark.config.budget import effective, image_side
from benchmark.config.compose import compose
from datamodules.augment import Augmentation
from datamodules.utils import hardware
from models.components.weights import weights_file
from tests.reference.networks import LiteralBtLl, LiteralHybrid, LiteralRnnetMst


class Pictures(Dataset):
    def __init__(self, folder, rows, config, training):
        self.folder, self.rows, self.size = folder, rows, image_side(config)
        self.clahe = "enhancer" in config["model"]["init_args"]
        steps, shrink = config["data"]["augment"] or [], self.size / config["data"]["image_size"]
        transforms = Augmentation(steps if training else [], shrink).pipeline.transforms
        self.transform = albumentations.Compose([*transforms, albumentations.Normalize()])

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        row = self.rows.iloc[index]
        grey = cv2.imread(str(self.folder / row.image), cv2.IMREAD_GRAYSCALE)
        grey = cv2.resize(grey, (self.size, self.size), interpolation=cv2.INTER_CUBIC)
        if self.clahe:
            grey = cv2.createCLAHE(0.1, (8, 8)).apply(grey)
        image = self.transform(image=cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB))["image"]
        return torch.from_numpy(image).permute(2, 0, 1).contiguous(), float(row.label)


class Student(pl.LightningModule):
    def __init__(self, network, backbone, phase, tuned):
        super().__init__()
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        self.network, self.phase = network.to(memory_format=self.layout), phase
        groups = timm.models.group_parameters(backbone, backbone.group_matcher(coarse=True), True)
        *stages, _classifier = sorted(groups)  # which always trains, and `unfrozen` does not count
        unfrozen = len(stages) if phase.get("unfrozen") is None else phase["unfrozen"]
        for depth, stage in enumerate(reversed(stages)):
            for weight in groups[stage]:
                weight.requires_grad_(depth < unfrozen)
        norms = [layer for layer in backbone.modules() if isinstance(layer, nn.BatchNorm2d)]
        self.fixed, self.epoch_seconds = norms if phase.get("fixed_statistics") else [], []

    def forward(self, image):
        return self.network(image.contiguous(memory_format=self.layout)).flatten().float()

    def on_train_epoch_start(self):
        self.started = time.perf_counter()
        for layer in self.modules():
            layer.train(not isinstance(layer, nn.BatchNorm2d) or layer.weight.requires_grad)
        for layer in self.fixed:
            layer.eval()

    def training_step(self, batch):
        return functional.binary_cross_entropy_with_logits(self(batch[0]), batch[1].float())

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch))

    def predict_step(self, batch):
        return self(batch[0])

    def on_train_epoch_end(self):
        self.trainer.callback_metrics["val_loss"].item()  # waits for a GPU
        self.epoch_seconds.append(time.perf_counter() - self.started)

    def configure_optimizers(self):
        kind = torch.optim.AdamW if self.phase["optimizer"] == "adamw" else torch.optim.Adam
        return kind([w for w in self.parameters() if w.requires_grad], self.phase["learning_rate"])


def splits(table, folds):
    if not folds:
        yield {name: table[table.part == name] for name in ("train", "val", "test")}
        return
    for rest, test in StratifiedKFold(folds).split(table, table.label):
        rows = table.iloc[rest]
        fitted, val = train_test_split(rows, test_size=0.2, stratify=rows.label, random_state=0)
        yield {"train": fitted, "val": val, "test": table.iloc[test]}


def train(network, backbone, config, phase, parts, args):
    """Returns the epochs' seconds and the best epoch's test AUROC."""
    parts = dict(parts)
    if phase.get("sampling") == "oversample":
        count = parts["train"].label.value_counts().max()
        parts["train"] = parts["train"].groupby("label").sample(count, replace=True, random_state=0)
    workers = min(8, os.cpu_count()) if args.tuned else 0
    training, validation, test = (
        DataLoader(
            Pictures(args.table.parent, rows, config, name == "train"),
            config["data"]["batch_size"],
            shuffle=name == "train",
            num_workers=workers,
            persistent_workers=args.tuned,
        )
        for name, rows in parts.items()
    )
    student = Student(network, backbone, phase, args.tuned)
    trainer = pl.Trainer(
        max_epochs=args.epochs,
        devices=1,
        precision=args.precision if args.tuned else "32-true",
        callbacks=[ModelCheckpoint(args.table.parent / "checkpoints", monitor="val_loss")],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )
    trainer.fit(student, training, validation)
    scores = torch.cat(trainer.predict(student, test, ckpt_path="best"))
    return student.epoch_seconds, roc_auc_score(parts["test"].label, scores)


def main(arguments=None):
    parser = ArgumentParser()
    parser.add_argument("table", type=Path)
    parser.add_argument("recipes", nargs="+")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--tuned", action="store_true")
    parser.add_argument("--budget", default="paper")
    parser.add_argument("--folds", type=int, help="by default, the table's own parts")
    parser.add_argument("--precision", default=hardware.best_precision(), help="when tuned")
    args = parser.parse_args(arguments)
    trained, results = {}, {}
    for parts, name in product(splits(pd.read_csv(args.table), args.folds), args.recipes):
        config = effective(compose(name, args.table, args.budget))
        settings = config["model"]["init_args"]
        overlay = {"file": str(weights_file(settings["backbone"]))}
        network = backbone = timm.create_model(
            settings["backbone"], pretrained=True, pretrained_cfg_overlay=overlay, num_classes=1
        )
        phase = settings.get("phase") or settings["tuning"]
        if name == "rnnet_mst":  # after resnet50, whose network it reuses
            backbone, phase = trained["resnet50"], phase | {"unfrozen": 0}
            network = LiteralRnnetMst(backbone)
        elif name == "bt_ll":
            network = LiteralBtLl(backbone)
        elif name == "se_hybrid":
            network, phase = LiteralHybrid(backbone), phase | {"sampling": "oversample"}
        results[name] = train(network, backbone, config, phase, parts, args)
        trained[name] = backbone
    return results


if __name__ == "__main__":
    print(json.dumps(main()))
