"""Picks the frontend for a model."""

from pathlib import Path
from typing import Any

import onnx

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends import onnx_file
from qnn2rtl.frontends.graphs import copy_of
from qnn2rtl.frontends.input_shapes import apply_input_shapes
from qnn2rtl.options.importing import ImportOptions


def load(source: Any, options: ImportOptions | None = None, samples: Any = None) -> onnx.ModelProto:
    """Read a model as QONNX."""
    options = options or ImportOptions()
    if isinstance(source, onnx.ModelProto):
        model = copy_of(source)
    elif not Path(source).exists():
        raise ModelError(f"{source}: no such file")
    else:
        model = onnx_file.read(Path(source))
    apply_input_shapes(model, options.input_shape)
    return model
