"""Running a graph on a data set: its scores in float32, and whether the lowered graph is the same function."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from qnn2rtl import lbir
from qnn2rtl.errors import DataError, VerificationError
from qnn2rtl.frontends import execution, ties
from qnn2rtl.frontends.graphs import data_inputs, declared_shape
from qnn2rtl.lbir.stimulus import random_codes
from qnn2rtl.training.datasets import Array, Dataset
from qnn2rtl.training.metrics import score

CALIBRATION_SAMPLES = 2048
SEEDED_SAMPLES = 64
SEEDED_ELEMENTS = 1 << 17
"""A model with a large input gets fewer seeded samples."""


def float_scores(model: onnx.ModelProto, data: Dataset | None) -> dict[str, float]:
    if data is None:
        return {}
    outputs = execution.run(model, data.test_inputs(_shapes(model)))
    return score(next(iter(outputs.values())), data)


def check_lowering(model: onnx.ModelProto, graph: lbir.Graph, data: Dataset | None) -> dict[str, Any]:
    """Fail unless `graph` equals a float32 run of `model` but for ties. Give that run's scores, and the ties."""
    inputs = _inputs(graph, data)
    comparison = ties.compare(model, inputs, lbir.predict(graph, inputs))
    if (wrong := np.flatnonzero(comparison.wrong)).size:
        raise VerificationError(
            f"the lowered model differs from the graph in {wrong.size} of {len(inputs[0])} samples, first in sample "
            f"{wrong[0]}, and no float32 tie explains it; this is a fault of the compiler, so please report it"
        )
    tied = np.flatnonzero(comparison.ties)
    return {"scores": score(comparison.outputs[0], data), "ties": tied.size, "tied_samples": tied[:20].tolist()}


def _inputs(graph: lbir.Graph, data: Dataset | None) -> Sequence[Array]:
    if data is None:
        count = int(np.clip(SEEDED_ELEMENTS // sum(port.tensor.size for port in graph.inputs), 2, SEEDED_SAMPLES))
        reals = [port.decode(codes) for port, codes in zip(graph.inputs, random_codes(graph, count), strict=True)]
    else:
        reals = data.test_inputs({port.name: port.shape for port in graph.inputs})
    # The graph has no quantizer on an input that was given a type, so round that input for both.
    pairs = zip(graph.inputs, reals, strict=True)
    return [x.astype(np.float32) if port.saturating else port.decode(port.encode(x)) for port, x in pairs]


def calibration_samples(model: onnx.ModelProto, data: Dataset) -> Array:
    """Training samples only, so that the test set's score stays a fair one."""
    if not len(data.x_train):
        raise DataError("all the data is for testing; lower data.test_fraction, or set quantization.calibration")
    return replace(data, x_test=data.x_train[:CALIBRATION_SAMPLES]).test_inputs(_shapes(model))[0]


def _shapes(model: onnx.ModelProto) -> Mapping[str, Any]:
    return {value.name: (declared_shape(value) or [])[1:] for value in data_inputs(model.graph)}
