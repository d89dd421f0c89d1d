"""A keyword spotter, from samples to scores."""

from collections.abc import Sequence

from brevitas import nn as qnn
from torch import nn

from qnn2rtl.audio.filters import mel_bank
from qnn2rtl.audio.layers import Fft, LogMel
from qnn2rtl.errors import OptionError

FEATURE_BITS = 6


def keyword_network(
    shape: Sequence[int], words: int, *, rate: int, frame: int, hop: int, bands: int, bits: int, channels: Sequence[int]
) -> nn.Sequential:
    """Log-mel features, convolutions along time that each halve it, and a dense layer on each channel's peak."""
    if len(shape) != 2 or shape[0] != 1:
        raise OptionError(f"a keyword network takes sound of the shape (1, samples), but a sample is {tuple(shape)}")
    fft = Fft(frame, hop)
    layers = [fft, LogMel(mel_bank(rate, frame, bands), fraction_bits=1), nn.BatchNorm1d(bands)]
    layers.append(qnn.QuantIdentity(bit_width=FEATURE_BITS, scaling_impl_type="const", scaling_init=4.0))
    weights = {"weight_bit_width": bits, "weight_scaling_impl_type": "parameter_from_stats"}
    length = fft.op.frames(shape[1])
    for inputs, outputs in zip([bands, *channels], channels, strict=False):
        layers += [qnn.QuantConv1d(inputs, outputs, 5, 2, 2, bias=False, **weights), nn.BatchNorm1d(outputs)]
        layers.append(qnn.QuantReLU(bit_width=bits, scaling_impl_type="parameter", scaling_init=3.0))
        length = (length + 1) // 2
    return nn.Sequential(*layers, nn.MaxPool1d(length), nn.Flatten(), qnn.QuantLinear(channels[-1], words, **weights))
