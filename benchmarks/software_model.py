"""Samples a second of the exact software model on one thread, beside alkaid's and onnxruntime's float run.

Usage: python benchmarks/software_model.py
"""

import argparse
import json
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from area import described, graph_of, installed_peer
from area_cases import published
from threadpoolctl import threadpool_limits

from qnn2rtl import Model, lbir

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.sketch import Sketch

POOL = {"kernel_shape": [2, 2], "strides": [2, 2]}


class FloatSketch(Sketch):
    """The same network with no quantizers."""

    def quant(self, x: Any, *_: Any, **__: Any) -> Any:
        return x


def activation(s: Sketch, x: str, channels: int, bits: int) -> str:
    return s.quant(s.Relu(s.norm(x, channels)), 3 / 2**bits, bits, signed=0)


def small_cnn(s: Sketch) -> str:
    """28×28: convolution, pool, depthwise convolution, pool and two dense layers, at 4 bits."""
    y = s.input(1, 28, 28, scale=1 / 255, bits=8, signed=0)
    y = s.MaxPool(activation(s, s.Conv(y, s.weights(8, 1, 3, 3)), 8, 4), **POOL)
    y = s.MaxPool(activation(s, s.Conv(y, s.weights(8, 1, 3, 3), group=8), 8, 4), **POOL)
    y = activation(s, s.MatMul(s.Flatten(y), s.weights(200, 256, scale=0.03)), 256, 4)
    return s.MatMul(y, s.weights(256, 10))


def deep_cnn(bits: int, s: Sketch) -> str:
    """3×32×32: six convolutions of 16 to 64 channels."""
    y, channels = s.input(3, 32, 32, scale=1 / 255, bits=8, signed=0), 3
    for outputs, stride in ((16, 1), (16, 1), (32, 2), (32, 1), (64, 2), (64, 1)):
        weights = s.weights(outputs, channels, 3, 3, bits=bits, scale=channels**-0.5 / 2**bits)
        y, channels = activation(s, s.Conv(y, weights, pads=[1] * 4, strides=[stride] * 2), outputs, bits), outputs
    return s.MatMul(s.Flatten(s.GlobalAveragePool(y)), s.weights(64, 10))


def seconds(work: Callable[[], Any]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def report(case: str, peer: str, samples: int, ours: float, theirs: float) -> None:
    print(f"| {case} | {samples / ours:,.0f} | {peer} | {samples / theirs:,.0f} | {theirs / ours:.2f} |", flush=True)


def jet_tagging(work: Path, samples: int = 300_000) -> None:
    """Ours includes encoding, decoding and the Softmax; alkaid's goes from codes to codes."""
    folder = work / "jet_tagging"
    folder.mkdir(parents=True, exist_ok=True)
    graph = graph_of(published("jet_tagging", folder))
    x = np.random.default_rng(0).normal(size=(samples, 16)).astype(np.float32)
    codes, files = lbir.encode(graph, [x]), [folder / name for name in ("network.json", "codes.npy", "results.npy")]
    files[0].write_text(json.dumps(described(graph)))
    np.save(files[1], codes[0])
    theirs = subprocess.check_output([installed_peer(work), Path(__file__).with_name("software_alkaid.py"), *files])
    np.testing.assert_array_equal(np.load(files[2]), lbir.run(graph, codes)[0])
    report("Jet tagging", "alkaid", samples, seconds(partial(Model(graph).predict, x)), float(theirs.split()[-1]))


def cnn(case: str, build: Callable[[Sketch], str], samples: int) -> None:
    """onnxruntime gets the best of three batch sizes."""
    quantized, plain = Sketch(), FloatSketch()
    model, floats = Model(quantized.lower(build(quantized))), plain.model(build(plain))
    floats.ir_version, floats.graph.input[0].type.tensor_type.shape.dim[0].dim_param = 9, "batch"
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(floats.SerializeToString(), settings)
    x = np.random.default_rng(0).random((samples, *model.graph.inputs[0].shape), np.float32)

    def in_batches(size: int) -> None:
        for start in range(0, samples, size):
            session.run(None, {"x0": x[start : start + size]})

    theirs = min(seconds(partial(in_batches, size)) for size in (1, 16, 128))
    report(case, "onnxruntime", samples, seconds(partial(model.predict, x)), theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, default=Path("build/area"), help="where alkaid is installed")
    print("| Model | qnn2rtl, samples/s | Peer | Peer, samples/s | qnn2rtl ÷ peer |\n|---|---|---|---|---|")
    with threadpool_limits(1):
        jet_tagging(parser.parse_args().work.absolute())
        cnn("Small CNN, 4 bits", small_cnn, 8192)
        for bits in (4, 8):
            cnn(f"Deep CNN, {bits} bits", partial(deep_cnn, bits), 512)
