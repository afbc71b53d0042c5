"""From a batch's bytes to a network's input."""

from torch import Tensor

from datamodules.preprocess.views import Layout


def to_unit_range(image: Tensor) -> Tensor:
    return image.float() / 255


def as_input(image: Tensor, layout: Layout) -> Tensor:
    """Each plane is a picture with a channel of its own, which tells planes from colours."""
    return to_unit_range(image[:, :, None] if layout == "planes" else image)


def input_shape(layout: Layout, size: int) -> tuple[int, ...]:
    """Of one case."""
    leading = {"grey": (1,), "colour": (3,), "planes": (3, 1), "volume": (1, size)}[layout]
    return (*leading, size, size)
