"""PyTorch layers that give the circuit's own integers, for use ahead of a Brevitas network. Nothing in them learns."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from brevitas import nn as qnn
from torch import nn

from qnn2rtl.audio.filters import make_fft, make_log_mel
from qnn2rtl.custom_ops import DOMAIN
from qnn2rtl.errors import DataError
from qnn2rtl.lbir import audio

ELEMENTS_AT_ONCE = 1 << 16
"""Small pieces of a batch stay in the processor's cache."""


class _Apply(torch.autograd.Function):
    """Runs an LBIR operator along the last axis, and exports as the ONNX operator of the same name."""

    @staticmethod
    def forward(_context: Any, x: torch.Tensor, _constant: torch.Tensor, op: Any) -> torch.Tensor:
        codes = np.rint(x.detach().cpu().numpy()).astype(np.int64).swapaxes(1, 2)
        pieces = np.array_split(codes, max(1, min(len(codes), codes.size // ELEMENTS_AT_ONCE)))
        result = np.concatenate([op.run(piece) for piece in pieces]).swapaxes(1, 2)
        return torch.from_numpy(result.astype(np.float64 if isinstance(op, audio.Fft) else np.float32)).to(x.device)

    @staticmethod
    def symbolic(graph: Any, x: Any, constant: Any, op: Any) -> Any:
        _, _, length = x.type().varyingSizes()
        if isinstance(op, audio.Fft):
            attributes = {"frame_i": op.frame, "hop_i": op.hop, "bits_i": op.bits, "spectrum_s": op.spectrum}
            kind, sizes = torch.float64, [1, op.bins, length and op.frames(length)]
        else:
            attributes = {"fraction_bits_i": op.fraction_bits}
            kind, sizes = torch.float32, [1, op.weights.shape[1], length]
        result = graph.op(f"{DOMAIN}::{type(op).__name__}", x, constant, **attributes)
        return result.setType(x.type().with_dtype(kind).with_sizes(sizes))


class Fft(nn.Module):
    """Sound of (batch, 1, samples), from -1 to 1, to its spectrum of (batch, frame / 2 + 1, frames).

    The result is whole numbers in float64, each worth `unit` of the squared magnitude that `torch.stft` gives.
    `window` is "hamming", "hann", "blackman", "boxcar" or an array. With `spectrum="real"`, only the real part is
    squared.
    """

    def __init__(
        self, frame: int, hop: int | None = None, *, window: Any = "hamming", bits: int = 12, spectrum: str = "power"
    ) -> None:
        super().__init__()
        self.op = make_fft(frame, hop, window, bits, spectrum)
        self.unit = (self.op.step / 2 ** (bits - 1)) ** 2
        self.sampler = qnn.QuantIdentity(bit_width=bits, scaling_impl_type="const", scaling_init=1.0)
        self.register_buffer("window", torch.from_numpy(self.op.window), persistent=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_tracing() and (x.ndim != 3 or x.shape[1] != 1):
            raise DataError(f"Fft takes sound of the shape (batch, 1, samples), but got {tuple(x.shape)}")
        return _Apply.apply(self.sampler(x) * 2.0 ** (self.op.bits - 1), self.window, self.op)


class LogMel(nn.Module):
    """A spectrum of (batch, bins, frames) to the log2 of each filter's energy, as (batch, bands, frames).

    `bank` is (bands, bins), from `filters.mel_bank` or from anywhere else. Results are rounded down to `fraction_bits`.
    """

    def __init__(self, bank: Any, *, fraction_bits: int = 0, weight_bits: int = 10) -> None:
        super().__init__()
        self.op = make_log_mel(bank, fraction_bits, weight_bits)
        self.register_buffer("bank", torch.from_numpy(self.op.weights.T.copy()), persistent=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_tracing() and (x.ndim != 3 or x.shape[1] != len(self.op.weights)):
            raise DataError(f"LogMel takes the shape (batch, {len(self.op.weights)}, frames), but got {tuple(x.shape)}")
        return _Apply.apply(x, self.bank, self.op) * 2.0**-self.op.fraction_bits


def skip_front_end(network: nn.Module, x: torch.Tensor) -> tuple[Callable[[torch.Tensor], Any], torch.Tensor]:
    """For training: the network behind any Fft and LogMel that lead it, and their features, computed just once."""
    if type(network) is not nn.Sequential:
        return network, x
    front = list(takewhile(lambda layer: isinstance(layer, Fft | LogMel), network))
    if not front:
        return network, x
    with torch.no_grad():
        features = torch.cat([nn.Sequential(*front)(batch) for batch in x.split(256)])
    return lambda batch: network[len(front) :](batch), features
