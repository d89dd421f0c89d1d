"""Global magnitude pruning, for either framework."""

from collections.abc import Sequence

import numpy as np

from qnn2rtl.training.datasets import Array
from qnn2rtl.training.options import TrainingOptions


def masks(weights: Sequence[Array], epoch: int, options: TrainingOptions) -> list[Array]:
    """Which weights stay during this epoch. The share that goes rises to its goal over the first half of training."""
    share = options.pruning * (1 - max(0, 1 - (epoch + 1) / (options.epochs // 2 + 1)) ** 3)
    # Batch norm and the quantizer make each layer's scale arbitrary, so weights are ranked against their own layer.
    sizes = np.concatenate([np.abs(layer).ravel() / (np.abs(layer).max() or 1) for layer in weights])
    keep = np.ones(len(sizes), np.float32)
    keep[np.argsort(sizes, kind="stable")[: int(np.ceil(share * len(sizes)))]] = 0
    parts = np.split(keep, np.cumsum([layer.size for layer in weights])[:-1])
    return [part.reshape(layer.shape) for part, layer in zip(parts, weights, strict=True)]
