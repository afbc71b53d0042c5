"""The stage that trains G-RAN and makes the images that balance the training part."""

from dataclasses import asdict, replace

import cv2
import numpy as np
import torch

from datamodules.augment import Augmentation
from datamodules.dataset import smaller_class
from models.se_hybrid.settings import Gan
from models.training.stages import Fitted, Stage, Stages

SHEET_IMAGES = 8
FID_IMAGES = 256
# Each generated image starts from a source that is mirrored, stretched and moved at random.
NEW_LAYOUT = [
    {"transform": "HorizontalFlip", "p": 0.5},
    {
        "transform": "Affine",
        "scale": (0.85, 1.15),
        "keep_ratio": False,
        "shear": {"x": (-12, 12), "y": (-6, 6)},
        "translate_percent": (-0.06, 0.06),
        "border_mode": cv2.BORDER_REFLECT_101,
        "p": 1.0,
    },
]


def synthesise(stages: Stages, settings: Gan) -> Fitted:
    """`images` to add, their `fid`, and a few `sources` with two `samples` of each.

    Nothing of the classifier enters, so every row that has the same training part shares it.
    """
    settings = replace(settings, epochs=stages.epochs(settings.epochs))

    def compute(stage: Stage) -> Fitted:
        from models.se_hybrid.gran import GRan

        labels, train = stage.data.labels[stage.data.parts.train], stage.data.parts.train
        scarce = train[labels == smaller_class(labels)]
        data = stage.data.derive(
            parts=replace(stage.data.parts, train=scarce),
            batch_size=settings.batch_size,
            augmentation=Augmentation(NEW_LAYOUT),
        )
        random = np.random.default_rng(stage.seed)
        real = np.array(data.prepared.images[random.permutation(scarce)])

        def rearranged(images: np.ndarray) -> torch.Tensor:
            moved = [data.augmentation(x, x, int(random.integers(2**32)))[0] for x in images]
            return torch.tensor(np.array(moved))[:, None]

        judged = real[:FID_IMAGES]
        gan = GRan(settings, torch.tensor(judged)[:, None], rearranged(judged))
        gan.judge.load_pretrained()
        stage.train(gan, settings.epochs, data)
        gan.to(gan.trainer.strategy.root_device)  # Lightning leaves it on the CPU

        torch.manual_seed(stage.seed)
        missing = len(labels) - 2 * len(scarce)
        shown = real[:SHEET_IMAGES]
        return {
            "images": gan.generate(rearranged(real[np.arange(missing) % len(real)]))[:, 0],
            "fid": gan.curve[-1].get("fid") if gan.curve else None,
            "sources": torch.tensor(shown),
            "samples": [gan.generate(rearranged(shown))[:, 0] for _ in range(2)],
        }

    return stages.fit("G-RAN", asdict(settings), compute)
