"""Wall time and peak memory on a usual input and on one ten times larger, through each interface.

Usage: python benchmarks/scaling.py [operators] [frontends] [workflow]
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from timing import timed

import qnn2rtl
from qnn2rtl.training.onnx_recipes import audio_features

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.sketch import Sketch, ints  # noqa: E402

SCALES = (1, 10)
PREDICTED = 100


def relu(s: Sketch, x: str, channels: int) -> str:
    return s.quant(s.Relu(s.norm(x, channels)), 0.37, 4, signed=0)


OPERATORS: dict[str, Callable[[Sketch, int], str]] = {
    "dense": lambda s, n: relu(s, s.MatMul(s.input(40 * n), s.weights(40 * n, 48)), 48),
    "dense, folded": lambda s, n: relu(s, s.MatMul(s.input(400 * n), s.weights(400 * n, 200)), 200),
    "convolution": lambda s, n: relu(s, s.Conv(s.input(8, 24, 24), s.weights(12 * n, 8, 3, 3), pads=[1] * 4), 12 * n),
    "depthwise": lambda s, n: relu(s, s.Conv(s.input(9 * n, 24, 24), s.weights(9 * n, 1, 3, 3), group=9 * n), 9 * n),
    "transposed": lambda s, n: relu(
        s, s.ConvTranspose(s.input(4, 12 * n, 24), s.weights(4, 4, 3, 3), strides=[2, 2]), 4
    ),
    "pooling": lambda s, n: s.MaxPool(s.input(6, 20 * n, 20), kernel_shape=[3, 3], strides=[2, 2]),
    "join": lambda s, n: s.quant(s.Add(s.input(6, 12 * n, 12), s.input(6, 12 * n, 12, scale=0.3)), 0.4, 4),
    "function": lambda s, n: s.quant(s.Gelu(s.norm(s.input(24 * n, bits=8, scale=0.03), 24 * n)), 0.05, 6),
    "rearrangement": lambda s, n: s.Pad(s.DepthToSpace(s.input(8, 12 * n, 12), blocksize=2), ints(*[0, 0, 1, 1] * 2)),
    "argmax": lambda s, n: s.ArgMax(s.input(100 * n, bits=8), axis=1),
}


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def command(*words: Any) -> str:
    cost = timed(sys.executable, "-m", "qnn2rtl", *words)
    return f"{cost['wall']} s, {cost['megabytes']} MB"


def call(function: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    start = time.perf_counter()
    return function(*arguments), f"{time.perf_counter() - start:.2f} s"


def operator_model(name: str, scale: int) -> onnx.ModelProto:
    if name == "audio":
        return audio_features(np.random.default_rng(0), frame=256, frames=12 * scale)
    sketch = Sketch(seed=scale)
    return sketch.model(OPERATORS[name](sketch, scale))


def operators(work: Path) -> None:
    """With no options: the fastest design that fits the default part."""
    row("Operator", "Size", "qnn2rtl compile", "load", f"predict {PREDICTED}", "compile", "write", "Interval", "LUTs")
    for name in (*OPERATORS, "audio"):
        for scale in SCALES:
            onnx.save(operator_model(name, scale), path := work / "model.onnx")
            whole = command("compile", path, "-o", work / "design")
            model, loading = call(qnn2rtl.load, path)
            _, predicting = call(model.predict, *(np.zeros((PREDICTED, *port.shape)) for port in model.graph.inputs))
            design, compiling = call(qnn2rtl.compile, model)
            _, writing = call(design.write, work / "design")
            size = design.manifest["interval_cycles"], design.manifest["estimate"]["luts"]
            row(name, f"{scale}×", whole, loading, predicting, compiling, writing, *size)


def frontends(work: Path) -> None:
    """A float MLP of 20,000 weights, and of ten times that, as far as LBIR."""
    import keras
    import tensorflow as tf
    import torch

    row("Format", "Size", "qnn2rtl inspect", "load, once the framework is imported")
    np.save(samples := work / "x.npy", np.random.default_rng(0).normal(size=(200, 190)))
    for scale in SCALES:
        (folder := work / f"size{scale}").mkdir()
        model = keras.Sequential([keras.Input((190,)), keras.layers.Dense(100 * scale, "relu"), keras.layers.Dense(10)])
        model.save(folder / "mlp.keras")
        model.export(folder / "saved_model", verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model"))
        (folder / "mlp.tflite").write_bytes(converter.convert())
        layers = torch.nn.Linear(190, 100 * scale), torch.nn.ReLU(), torch.nn.Linear(100 * scale, 10)
        module, example = torch.nn.Sequential(*layers).eval(), (torch.zeros(1, 190),)
        torch.jit.trace(module, example).save(folder / "mlp.pt")
        torch.export.save(torch.export.export(module, example), folder / "mlp.pt2")
        torch.onnx.export(module, example, folder / "mlp.onnx", external_data=False, verbose=False)
        for path in sorted(folder.iterdir()):
            whole = command("inspect", path, "--calibration", samples, "--input-shape", "1,190")
            _, loading = call(lambda path=path: qnn2rtl.load(path, calibration=samples, input_shape=(1, 190)))
            row(path.name, f"{scale}×", whole, loading)


def workflow(work: Path) -> None:
    """Each rule's benchmark file for one dense layer, and the same last two stages from the command line."""
    network = {"network": {"outputs": 20}, "sweep": {"network.inputs": [20 * scale for scale in SCALES]}}
    config = {"hardware": {"target": "xilinx"}, "models": {"dense": {"recipe": "onnx_dense", **network}}}
    (work / "config.yaml").write_text(json.dumps(config))
    subprocess.run([sys.executable, "-m", "qnn2rtl", "run", "--cores", "1"], cwd=work, check=True, capture_output=True)
    row("Stage", "Step", "Time and memory")
    for path in sorted(work.glob("results/stages/*/*.tsv")):
        (record,) = csv.DictReader(path.read_text().splitlines(), delimiter="\t")
        row(path.parent.name, path.stem, f"{float(record['s']):.1f} s, {float(record['max_rss']):.0f} MB")
    for design in sorted(work.glob("results/default/designs/*")):
        for stage in "simulate", "synthesize":
            row(f"qnn2rtl {stage}", design.name, command(stage, design))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (operators, frontends, workflow)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="default: all")
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
