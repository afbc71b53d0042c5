"""The step that trains G-RAN and makes the images that balance the training part."""

from dataclasses import asdict, replace

import numpy as np
import torch

from datamodules.augment import Augmentation
from datamodules.budget import capped
from datamodules.feed import smaller_class
from models.se_hybrid.settings import Gan
from models.steps import Fitted, Step, Steps

SHEET_IMAGES = 8
MIRROR = [{"transform": "HorizontalFlip", "p": 0.5}]


def synthesise(steps: Steps, settings: Gan) -> Fitted:
    """`images` to add, their `fid`, and a few `sources` with two `samples` of each.

    Nothing of the classifier enters, so every row that has the same training part shares it.
    """
    settings = replace(settings, epochs=capped(settings.epochs, steps.data.budget.gan_epochs))

    def compute(step: Step) -> Fitted:
        from models.se_hybrid.gran import GRan

        data = step.data
        labels = data.labels[data.parts.train]
        scarce = data.parts.train[labels == smaller_class(labels)]
        data.parts = replace(data.parts, train=scarce)
        data.batch_size, data.augmentation = settings.batch_size, Augmentation(MIRROR)
        data.feed = replace(data.feed, seed=step.seed)
        order = np.random.default_rng(step.seed).permutation(scarce)
        real = torch.tensor(data.prepared.images[order])[:, None]

        gan = GRan(settings, real)
        gan.judge.load_pretrained()
        step.train(gan, settings.epochs)

        torch.manual_seed(step.seed)
        missing = len(labels) - 2 * len(scarce)
        images = gan.generate(real[torch.arange(max(missing, 1)) % len(real)])[:missing]
        sources = real[:SHEET_IMAGES].clone()
        return {
            "images": images[:, 0],
            "fid": gan.curve[-1].get("fid"),
            "sources": sources[:, 0],
            "samples": [gan.generate(sources)[:, 0] for _ in range(2)],
        }

    return steps.fit("G-RAN", asdict(settings), compute)
