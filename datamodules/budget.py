"""How much computing a run may spend. One overlay fits every recipe."""

from dataclasses import dataclass

from datamodules.errors import InputError


@dataclass(frozen=True)
class Budget:
    """Caps on a recipe's own settings. A cap that is null leaves the setting as it is.

    Args:
        name: The label that results carry.
        image_size: The largest image side, in pixels.
        epochs: The most epochs in each training phase.
        train_samples: The most training samples. All recipes keep the same ones.
        search_trials: The most trials in a search.
        gan_epochs: The most epochs of a GAN.
        radiomics_filters: The only image filters that radiomics may use.
    """

    name: str = "paper"
    image_size: int | None = None
    epochs: int | None = None
    train_samples: int | None = None
    search_trials: int | None = None
    gan_epochs: int | None = None
    radiomics_filters: list[str] | None = None

    def __post_init__(self) -> None:
        for name, cap in vars(self).items():
            if isinstance(cap, int) and cap < 1:
                raise InputError(f"budget.{name} is {cap}. Give 1 or more, or null for no cap.")


def capped(value: int, cap: int | None) -> int:
    return value if cap is None else min(value, cap)
