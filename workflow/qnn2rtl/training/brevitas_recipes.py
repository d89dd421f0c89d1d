"""Brevitas networks. In a config, the function `mlp` is the recipe `brevitas_mlp`.

`bits` is the width of weights and activations, or None for a float network to quantize after training.
"""

from collections.abc import Sequence
from typing import Any

import torch
from brevitas import nn as qnn
from brevitas import quant
from torch import nn

from qnn2rtl.audio.filters import mel_bank
from qnn2rtl.audio.layers import Fft, LogMel
from qnn2rtl.errors import OptionError
from qnn2rtl.training.datasets import Dataset

Bits = int | None


def mlp(data: Dataset, bits: Bits = 4, hidden: Sequence[int] = (32,), input_bits: int = 4) -> nn.Module:
    """Dense layers, each with batch norm and ReLU."""
    layers, width = [_input(data, bits and input_bits), nn.Flatten()], data.features
    for size in hidden:
        layers += [_dense(width, size, bits), nn.BatchNorm1d(size), _relu(bits)]
        width = size
    return nn.Sequential(*layers, _dense(width, data.outputs, bits))


def cnn(data: Dataset, bits: Bits = 4, channels: Sequence[int] = (8,), input_bits: int = 4) -> nn.Module:
    """3×3 convolutions, each with batch norm, ReLU and a 2×2 max-pool; then one dense layer."""
    layers, depth = [_input(data, bits and input_bits)], _image_channels(data)
    for size in channels:
        layers += [*_conv_block(depth, size, bits), nn.MaxPool2d(2)]
        depth = size
    return _with_classifier(layers, data, bits)


def residual_cnn(data: Dataset, bits: Bits = 4, channels: int = 4, input_bits: int = 4) -> nn.Module:
    """A convolution, a residual block, and a 1×1 branch that is concatenated with the block's result."""
    stem = _conv_block(_image_channels(data), channels, bits)
    layers = [_input(data, bits and input_bits), *stem, _Branches(channels, bits), nn.MaxPool2d(2)]
    return _with_classifier(layers, data, bits)


def paper_cnn(data: Dataset, bits: int = 4) -> nn.Module:
    """The MNIST network of Vreča and Biasizzo (Electronics 14(5):849, 2025), with power-of-two scales."""
    fixed: dict[str, Any] = {
        "weight_quant": quant.Int8WeightPerTensorFixedPoint,
        "weight_bit_width": bits,
        "bias_quant": quant.Int8BiasPerTensorFixedPointInternalScaling,
    }

    def relu() -> nn.Module:
        return qnn.QuantReLU(act_quant=quant.Uint8ActPerTensorFixedPoint, bit_width=bits)

    layers = [_input(data, 8)]
    for depth, groups in ((_image_channels(data), 1), (8, 8)):
        layers += [qnn.QuantConv2d(depth, 8, 3, groups=groups, **fixed), nn.BatchNorm2d(8), relu(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), qnn.QuantLinear(_width(layers, data), 256, **fixed), nn.BatchNorm1d(256), relu()]
    return nn.Sequential(*layers, qnn.QuantLinear(256, data.outputs, **fixed), nn.BatchNorm1d(data.outputs), relu())


def keywords(
    data: Dataset,
    bits: int = 4,
    channels: Sequence[int] = (24, 32),
    frame: int = 256,
    hop: int = 192,
    bands: int = 20,
    sample_rate: int = 8000,
) -> nn.Module:
    """From sound to words: log-mel features, convolutions that each halve the time, and each channel's peak."""
    if len(data.shape) != 2 or data.shape[0] != 1:
        raise OptionError(f"keywords takes sound of the shape (1, samples), but a sample is {data.shape}")
    fft = Fft(frame, hop)
    layers = [fft, LogMel(mel_bank(sample_rate, frame, bands), fraction_bits=1), nn.BatchNorm1d(bands)]
    layers.append(qnn.QuantIdentity(bit_width=6, scaling_impl_type="const", scaling_init=4.0))
    length = fft.op.frames(data.shape[1])
    for depth, size in zip([bands, *channels], channels, strict=False):
        conv = qnn.QuantConv1d(depth, size, 5, stride=2, padding=2, bias=False, **_weights(bits))
        layers, length = [*layers, conv, nn.BatchNorm1d(size), _relu(bits)], (length + 1) // 2
    return _with_classifier([*layers, nn.MaxPool1d(length)], data, bits)


class _Branches(nn.Module):
    def __init__(self, channels: int, bits: Bits) -> None:
        super().__init__()
        residual = _conv_block(channels, channels, bits, padding=1)[:-1]
        self.residual = nn.Sequential(*residual, qnn.QuantIdentity(bit_width=bits + 1) if bits else nn.Identity())
        self.joined = _relu(bits)
        self.side = nn.Sequential(*_conv_block(channels, max(1, channels // 2), bits, kernel=1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([self.joined(x + self.residual(x)), self.side(x)], dim=1)


def _input(data: Dataset, bits: Bits) -> nn.Module:
    if bits is None:
        return nn.Identity()
    step, signed = data.input_grid(bits)
    kind = quant.Int8ActPerTensorFloat if signed else quant.Uint8ActPerTensorFloat
    reach = step * (2 ** (bits - 1) if signed else 2**bits - 1)
    return qnn.QuantIdentity(kind, bit_width=bits, scaling_impl_type="const", scaling_init=reach)


def _weights(bits: Bits) -> dict[str, Any]:
    """The scale is learned: one set by the largest weight would round most narrow weights to zero."""
    if bits == 1:
        return {"weight_quant": quant.SignedBinaryWeightPerTensorConst}
    return {"weight_bit_width": bits, "weight_scaling_impl_type": "parameter_from_stats"}


def _dense(inputs: int, outputs: int, bits: Bits) -> nn.Module:
    return qnn.QuantLinear(inputs, outputs, **_weights(bits)) if bits else nn.Linear(inputs, outputs)


def _relu(bits: Bits) -> nn.Module:
    return qnn.QuantReLU(bit_width=bits, scaling_impl_type="parameter", scaling_init=2.5) if bits else nn.ReLU()


def _conv_block(inputs: int, outputs: int, bits: Bits, kernel: int = 3, padding: int = 0) -> list[nn.Module]:
    layer, more = (qnn.QuantConv2d, _weights(bits)) if bits else (nn.Conv2d, {})
    return [layer(inputs, outputs, kernel, padding=padding, **more), nn.BatchNorm2d(outputs), _relu(bits)]


def _with_classifier(layers: list[nn.Module], data: Dataset, bits: Bits) -> nn.Module:
    return nn.Sequential(*layers, nn.Flatten(), _dense(_width(layers, data), data.outputs, bits))


def _width(layers: list[nn.Module], data: Dataset) -> int:
    """How many values a sample has after these layers."""
    try:
        return nn.Sequential(*layers).eval()(torch.zeros(1, *data.shape)).numel()
    except RuntimeError as error:
        raise OptionError(f"samples of shape {data.shape} are too small for this network; use fewer layers") from error


def _image_channels(data: Dataset) -> int:
    if len(data.shape) != 3:
        raise OptionError(f"a CNN takes (channels, height, width), but a sample is {data.shape}; set data.shape")
    return data.shape[0]
