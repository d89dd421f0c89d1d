"""Seeded input codes, for a model that has no data set."""

import numpy as np

from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.lbir.graph import Graph
from qnn2rtl.lbir.ports import Port


def random_codes(graph: Graph, samples: int, seed: int = 0) -> list[Ints]:
    """Codes for each input. Uniform ones saturate most networks, so other samples stay near 0, or at the extremes."""
    rng = np.random.default_rng(seed)
    return [_codes(port, samples, rng) for port in graph.inputs]


def _codes(port: Port, samples: int, rng: np.random.Generator) -> Ints:
    tensor = port.tensor
    codes = rng.integers(tensor.low, tensor.high, (samples, *tensor.shape), endpoint=True)
    quiet, extreme = codes[1::2], codes[2::8]
    zero = np.clip(np.rint(np.mean(-port.offset / port.scale)), tensor.low, tensor.high).astype(np.int64)
    shrink = 2.0 ** -rng.uniform(1, 5, (len(quiet),) + (1,) * len(tensor.shape))
    spread = np.maximum((tensor.high - tensor.low) * shrink / 2, 0.7)
    quiet[:] = np.clip(zero + np.rint(rng.normal(size=quiet.shape) * spread).astype(np.int64), tensor.low, tensor.high)
    extreme[:] = np.where(rng.random(extreme.shape) < 0.5, tensor.low, tensor.high)
    if samples >= 8:
        codes[-2], codes[-1] = tensor.low, tensor.high
    return codes
