"""Converts a .pt2 file, which torch.export.save wrote."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch

from qnn2rtl.frontends.export_check import check_export, check_samples, in_batches
from qnn2rtl.frontends.graphs import data_inputs, declared_shape
from qnn2rtl.frontends.input_shapes import apply_input_shapes, resolve_shapes
from qnn2rtl.frontends.kernels import Array
from qnn2rtl.frontends.pytorch.archive import vetted
from qnn2rtl.frontends.pytorch.tensors import OPSET, flat_tensors
from qnn2rtl.frontends.refusals import quiet, refusing


def convert(path: Path, input_shape: Sequence[Any], samples: Any) -> onnx.ModelProto:
    with refusing("it is damaged or not a .pt2 file", "save it again with torch.export.save"), quiet("torch"):
        program = torch.export.load(vetted(path))
    with refusing("PyTorch cannot export it", "replace the operator with one that ONNX has"), quiet("torch.onnx"):
        model = torch.onnx.export(program, opset_version=OPSET, verbose=False).model_proto  # type: ignore[union-attr]
    declared = {value.name: declared_shape(value) for value in data_inputs(model.graph)}
    inputs = check_samples(resolve_shapes(declared, input_shape), samples)
    apply_input_shapes(model, input_shape)
    fixed_batch = next((shape[0] for shape in declared.values() if shape), None)
    module = program.module(check_guards=False)

    def forward(arrays: list[Array]) -> list[Array]:
        arguments, keywords = program.call_spec.in_spec.unflatten(list(map(torch.tensor, arrays)))
        with torch.no_grad(), refusing("it cannot be run", "check --input-shape"):
            return [tensor.numpy() for tensor in flat_tensors(module(*arguments, **keywords))]

    check_export(model, inputs, "PyTorch", in_batches(forward, fixed_batch))
    return model
