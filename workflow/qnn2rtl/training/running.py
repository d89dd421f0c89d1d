"""From the name of a recipe to a trained QONNX model."""

import importlib
import inspect
import runpy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from qnn2rtl import frontends
from qnn2rtl.errors import DataError, OptionError
from qnn2rtl.options.importing import ImportOptions
from qnn2rtl.training.datasets import Dataset
from qnn2rtl.training.metrics import score
from qnn2rtl.training.options import TrainingOptions

CHECKED_SAMPLES = 512
"""The export is compared with the framework on this many test samples."""


def run_recipe(
    recipe: str, framework: str, arguments: dict[str, Any], data: Dataset | None, options: TrainingOptions
) -> tuple[onnx.ModelProto, dict[str, float]]:
    """The model, and its scores in its own framework. `recipe` is module:function or file.py:function."""
    function = _function(recipe, arguments)
    if data is None:
        return frontends.load(function(np.random.default_rng(options.seed)), ImportOptions()), {}
    if data.y_train is None or len(data.y_train) < 2:
        raise DataError("the data set has no labelled training samples; check data.labels and data.label_column")
    loop: Any
    if framework == "brevitas":
        from qnn2rtl.training import brevitas_loop as loop
    else:
        from qnn2rtl.training import qkeras_loop as loop
    network = loop.train(partial(function, data), data, options)
    shape = data.shape if framework == "brevitas" else network.inputs[0].shape[1:]
    (x,) = data.test_inputs({"input": shape})
    model = frontends.load(network, ImportOptions(input_shape=(1, *shape)), x[:CHECKED_SAMPLES])
    return model, score(loop.predict(network, x), data)


def _function(recipe: str, arguments: dict[str, Any]) -> Callable[[Any], Any]:
    place, _, name = recipe.rpartition(":")
    if Path(place).is_file():
        sys.path.append(str(Path(place).parent))
        function = runpy.run_path(place)[name]
    else:
        function = getattr(importlib.import_module(place), name)
    try:
        inspect.signature(function).bind(None, **arguments)
    except TypeError as error:
        raise OptionError(f"{recipe}: {error}; a recipe takes the data set, then the keys under 'network'") from error
    return partial(function, **arguments)
