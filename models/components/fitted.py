"""State that is fitted without gradients, such as scikit-learn's arrays."""

from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection


class FittedState:
    """Keeps a module's `fitted` arrays and plain values in its state dict, as tensors."""

    fitted: dict[str, Any]

    def get_extra_state(self) -> dict[str, Any]:
        return apply_to_collection(self.fitted, (np.ndarray, np.generic), torch.tensor)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.fitted = apply_to_collection(state, torch.Tensor, lambda x: x.cpu().numpy().copy())
