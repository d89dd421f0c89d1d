"""The matrices and networks that area.py measures, as QONNX files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import yaml
from onnx import helper, numpy_helper

import qnn2rtl
from qnn2rtl.sweeps.downloads import fetch

ZOO = yaml.safe_load((Path(__file__).parents[1] / "workflow/sweeps/zoo.yaml").read_bytes())["models"]


def random_weights(inputs: int, outputs: int, bits: int, seed: int = 0, kept: float = 1.0) -> np.ndarray:
    """Uniform weights. One bit means -1 or 1, and two bits mean -1, 0 or 1."""
    rng, shape = np.random.default_rng(seed), (inputs, outputs)
    if bits == 1:
        return 2 * rng.integers(0, 2, shape) - 1
    weights = rng.integers(-1, 2, shape) if bits == 2 else rng.integers(-(1 << bits - 1), 1 << bits - 1, shape)
    return weights * (rng.random(shape) < kept)


def matrix(weights: np.ndarray, input_bits: int, signed: bool, folder: Path) -> Path:
    weight_bits = max(int(np.abs(weights).max()).bit_length() + 1, 2)
    constants = {"one": 1, "zero": 0, "x_bits": input_bits, "w_bits": weight_bits, "w": weights}
    quant = partial(helper.make_node, "Quant", domain="qonnx.custom_op.general", narrow=0, rounding_mode="ROUND")
    nodes = [
        quant(["x", "one", "zero", "x_bits"], ["x_codes"], signed=int(signed)),
        quant(["w", "one", "zero", "w_bits"], ["w_codes"], signed=1),
        helper.make_node("MatMul", ["x_codes", "w_codes"], ["y"], "product"),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (1, size))
        for name, size in zip("xy", weights.shape, strict=True)
    )
    stored = [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "matrix", [x], [y], stored)), folder / "matrix.onnx")
    return folder / "matrix.onnx"


def published(name: str, folder: Path) -> Path:
    return fetch(ZOO[name]["url"], ZOO[name]["sha256"], folder)


def trained_layer(name: str, index: int, input_bits: int, folder: Path) -> Path:
    """The weights of one layer of a published network, with inputs of another width."""
    nodes = qnn2rtl.load(published(name, folder)).graph.nodes
    return matrix([node.op.weights for node in nodes if hasattr(node.op, "weights")][index], input_bits, False, folder)


Case = Callable[[Path], Path]

MAIN: dict[str, Case] = {
    "m16x16_w8a8": partial(matrix, random_weights(16, 16, 8), 8, True),
    "m32x32_w4a4": partial(matrix, random_weights(32, 32, 4), 4, True),
    "m64x64_w4a4": partial(matrix, random_weights(64, 64, 4), 4, True),
    "jet_tagging": partial(published, "jet_tagging"),
    "m64x32_w2a2": partial(matrix, random_weights(64, 32, 2), 2, False),
    "m256x32_w1a1": partial(matrix, random_weights(256, 32, 1), 1, False),
    "unsw_nb15": partial(published, "unsw_nb15"),
    "tfc_2w2a": partial(published, "tfc_2w2a"),
}

UNSEEN: dict[str, Case] = {
    "pruned_48x24_w6a6": partial(matrix, random_weights(48, 24, 6, seed=1, kept=0.15), 6, False),
    "tall_160x4_w3a4": partial(matrix, random_weights(160, 4, 3, seed=2), 4, False),
    "wide_8x64_w5a5": partial(matrix, random_weights(8, 64, 5, seed=3), 5, True),
    "trained_64x10_w1a3": partial(trained_layer, "tfc_1w1a", 3, 3),
}
"""No parameter of the compiler was chosen on these."""

LARGE: dict[str, Case] = {"m784x256_w4a4": partial(matrix, random_weights(784, 256, 4, seed=4), 4, False)}
"""For the compile time alone."""
