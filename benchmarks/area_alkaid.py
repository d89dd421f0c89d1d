"""Builds one network with alkaid. area.py runs this in alkaid's own environment.

Usage: python area_alkaid.py NETWORK.json FOLDER SETTINGS
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace import FVArray, trace

WIDEST_TABLE = 256


def step(x: Any, thresholds: list[int], levels: list[int]) -> Any:
    """One channel: a table where there are many steps over few inputs, and otherwise comparators."""
    low, high, _ = np.ravel(x.lhs)
    if len(thresholds) > 3 and high - low < WIDEST_TABLE:
        return x.apply(lambda codes: np.array(levels, float)[np.searchsorted(thresholds, codes, "right")]).quantize()
    rises = [(x >= threshold) * float(rise) for threshold, rise in zip(thresholds, np.diff(levels), strict=True)]
    return sum(rises[1:], rises[0]) + levels[0] if rises else x * 0 + levels[0]


def rounded_relu(x: Any, bits: int) -> Any:
    """Round half to even, and clamp to an unsigned code. alkaid's own rounding takes ties up."""
    raised = x + 0.5
    code = raised.quantize(0, bits, 0, overflow_mode="SAT")
    fraction = raised.quantize(0, 0, np.maximum(raised.kif[2], 1))
    kept = fraction.to_bool() | (raised >= 2**bits)
    return np.where(kept, code, code.quantize(0, bits, -1))


def apply(x: Any, layer: dict[str, Any]) -> Any:
    if layer["op"] == "Dense":
        return x @ np.array(layer["weights"], float) + np.array(layer["bias"], float)
    if layer["op"] == "Step":
        return np.concatenate([step(x[at : at + 1], *function) for at, function in enumerate(layer["functions"])])
    scaled = x * np.array(layer["multiplier"], float) + np.array(layer["addend"], float)
    return rounded_relu(scaled * 0.5 ** np.array(layer["shift"]), layer["bits"])


def main() -> None:
    network, folder, settings = json.loads(Path(sys.argv[1]).read_bytes()), Path(sys.argv[2]), json.loads(sys.argv[3])
    low, high = np.array(network["low"], float), np.array(network["high"], float)
    x = y = FVArray.from_lhs(low, high, np.ones_like(low), solver_options={"binary_lut": settings.pop("binary_lut")})
    for layer in network["layers"]:
        y = apply(y, layer)
    logic = trace(x, y, keep_dead_inputs=True)
    model = RTLModel(logic, folder, "peer", **settings)
    model.write()
    formats = {"inputs": np.transpose(logic.inp_kifs).tolist(), "outputs": np.transpose(logic.out_kifs).tolist()}
    (folder / "ports.json").write_text(json.dumps(formats | {"latency": int(model.latency or 0)}))


if __name__ == "__main__":
    main()
