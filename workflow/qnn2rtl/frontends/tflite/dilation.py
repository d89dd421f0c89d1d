"""Finds the dilated convolutions that TensorFlow spells with a detour through the batch axis."""

from dataclasses import replace

import numpy as np

from qnn2rtl.frontends.tflite.reader import Operator, Tensor

AXIS_CHANGES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE")
VALID = 1


def fuse_dilations(operators: list[Operator]) -> list[Operator]:
    """Put one convolution in the place of each BATCH_TO_SPACE_ND that ends such a detour."""
    writers = {tensor: op for op in operators for tensor in op.outputs}
    return [(op.kind == "BATCH_TO_SPACE_ND" and _dilated(op, writers)) or op for op in operators]


def _dilated(end: Operator, writers: dict[Tensor, Operator]) -> Operator | None:
    def before(op: Operator | None) -> Operator | None:
        """A convolution along one axis gains a second axis on the way, and loses it again."""
        earlier = writers.get(op.inputs[0]) if op and op.inputs else None
        return before(earlier) if earlier and earlier.kind in AXIS_CHANGES else earlier

    conv = before(end)
    start = before(conv)
    if not (conv and start and conv.kind.endswith("CONV_2D") and start.kind == "SPACE_TO_BATCH_ND"):
        return None
    constants = [np.asarray(t.data) for t in (*start.inputs[1:], *end.inputs[1:]) if t.data is not None]
    steps = [value for name, value in conv.options.items() if name.startswith(("Stride", "Dilation"))]
    if len(constants) != 4 or conv.options.get("Padding") != VALID or set(steps) != {1}:
        return None
    block, pads, undone, crops = constants
    rules = [(tensor.scales.tolist(), tensor.zeros.tolist()) for tensor in (conv.output, end.output)]
    if block.tolist() != undone.tolist() or len(block) > 2 or (pads < crops).any() or rules[0] != rules[1]:
        return None
    if len(block) == 1 and conv.inputs[1].shape[1] != 1:
        return None
    height, width = [1, *block.tolist()][-2:]
    explicit = np.vstack([[0, 0], pads - crops])[-2:].T.ravel().tolist()
    options = conv.options | {"DilationHFactor": height, "DilationWFactor": width, "Pads": explicit}
    return replace(conv, inputs=[start.inputs[0], *conv.inputs[1:]], outputs=end.outputs, options=options)
