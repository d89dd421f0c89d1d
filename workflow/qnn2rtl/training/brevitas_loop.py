"""Trains a Brevitas or plain PyTorch module."""

import itertools
from collections.abc import Callable

import torch
from brevitas.nn.utils import merge_bn
from torch import nn

from qnn2rtl.audio.layers import skip_front_end
from qnn2rtl.errors import OptionError
from qnn2rtl.progress import progress
from qnn2rtl.training import pruning
from qnn2rtl.training.datasets import Array, Dataset
from qnn2rtl.training.options import TrainingOptions

WEIGHTED = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def train(build: Callable[[], nn.Module], data: Dataset, options: TrainingOptions) -> nn.Module:
    """Build a network under the seed, and train it. The result is in evaluation mode."""
    torch.manual_seed(options.seed)
    network = build()
    if not isinstance(network, nn.Module):
        raise OptionError(f"the recipe gave a {type(network).__name__}; with 'brevitas' it must give a torch module")
    x, y = torch.from_numpy(data.x_train), torch.from_numpy(data.y_train)
    learner, x = skip_front_end(network, x)
    loss_of = nn.functional.mse_loss if data.is_regression else nn.functional.cross_entropy
    weights = [module.weight for module in network.modules() if isinstance(module, WEIGHTED)]
    batches = max(1, len(x) // options.batch_size)
    optimizer = torch.optim.Adam(network.parameters(), options.learning_rate, foreach=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.epochs * batches)
    network.train()
    for epoch in progress(range(options.epochs), "training"):
        if options.fold_batch_norm and epoch == options.epochs // 2:
            fold_batch_norms(network)
        masks = pruning.masks([layer.detach().numpy() for layer in weights], epoch, options) if options.pruning else []
        for batch in torch.randperm(len(x)).tensor_split(batches):
            optimizer.zero_grad()
            loss_of(learner(x[batch]), y[batch]).backward()
            optimizer.step()
            schedule.step()
            for layer, mask in zip(weights, masks, strict=False):
                layer.data.mul_(torch.from_numpy(mask))
    return network.eval()


def predict(network: nn.Module, x: Array) -> Array:
    with torch.no_grad():
        outputs = [network(batch) for batch in torch.from_numpy(x).split(1024)]
    return torch.cat([getattr(output, "value", output) for output in outputs]).numpy()


def fold_batch_norms(network: nn.Module) -> None:
    """Merge each batch norm into the layer just ahead of it in a Sequential."""
    for block in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (layer, norm) in enumerate(list(itertools.pairwise(block))):
            if isinstance(layer, WEIGHTED) and isinstance(norm, BATCH_NORMS):
                merge_bn(layer, norm)
                block[index + 1] = nn.Identity()
    for name, module in network.named_modules():
        if isinstance(module, BATCH_NORMS):
            raise OptionError(f"batch norm {name!r} cannot be folded; put it right after its layer in a Sequential")
