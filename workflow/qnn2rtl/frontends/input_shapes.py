"""Reads `--input-shape` and applies it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import onnx

from qnn2rtl.errors import OptionError
from qnn2rtl.frontends.graphs import data_inputs, declared_shape
from qnn2rtl.frontends.shapes import forget_shapes, set_shape

Shape = tuple[int, ...]


def parse_shapes(entries: Sequence[Any]) -> list[tuple[str | None, Shape]]:
    """Each entry as (the input's name if it has one, shape). An entry is text, a sequence of sizes or a mapping."""
    parsed: list[tuple[str | None, Shape]] = []
    for entry in entries:
        if isinstance(entry, Mapping):
            parsed += [(name, _parse_sizes(sizes)) for name, sizes in entry.items()]
        else:
            name, _, sizes = str(entry).rpartition(":")
            parsed.append((name or None, _parse_sizes(sizes)))
    return parsed


def _parse_sizes(given: Any) -> Shape:
    text = str(given).removeprefix("torch.Size").strip("()[], ")
    sizes = re.split(r"\s*[,x]\s*", text)
    if sizes[0] in ("None", "-1", "?", "N"):  # The batch size is taken as 1 in any case.
        sizes[0] = "1"
    if not all(size.isdecimal() and 0 < int(size) < 2**31 for size in sizes):
        raise OptionError(f"--input-shape is {given!r}; it must be positive sizes, batch first, as in 1,3,32,32")
    return tuple(map(int, sizes))


def resolve_shapes(declared: Mapping[str, Sequence[int | None] | None], entries: Sequence[Any]) -> dict[str, Shape]:
    """The whole shape of each input at batch 1: the user's where there is one, else the declared one."""
    parsed = parse_shapes(entries)
    listed = ", ".join(map(repr, declared))
    if any(name is None for name, _ in parsed):
        if len(parsed) != len(declared) or any(name for name, _ in parsed):
            raise OptionError(f"--input-shape must be given once for each input ({listed}), or as NAME:SHAPE")
        given = {name: shape for name, (_, shape) in zip(declared, parsed, strict=True)}
    else:
        given = {str(name): shape for name, shape in parsed}
    for name in given.keys() - declared.keys():
        raise OptionError(f"--input-shape names {name!r}, but the model's inputs are {listed}")
    shapes = {}
    for name, own in declared.items():
        shape = given.get(name, own)
        if shape is None or None in shape[1:]:
            shown = "no shape" if shape is None else "the open shape " + ",".join(str(size or "?") for size in shape)
            raise OptionError(f"input {name!r} has {shown}; give it with --input-shape, as in 1,3,32,32")
        if own is not None and len(own) != len(shape):
            raise OptionError(f"--input-shape has {len(shape)} axes, but input {name!r} has {len(own)}, batch included")
        shapes[name] = (1, *filter(None, shape[1:]))
    return shapes


def apply_input_shapes(model: onnx.ModelProto, entries: Sequence[Any]) -> None:
    """Fill or override the shapes of the inputs. A fixed batch size stays, since constants may repeat it."""
    inputs = {value.name: value for value in data_inputs(model.graph)}
    declared = {name: declared_shape(value) for name, value in inputs.items()}
    for name, shape in resolve_shapes(declared, entries).items():
        own = declared[name]
        if own is None or tuple(own[1:]) != shape[1:]:
            set_shape(inputs[name], ((own and own[0]) or 1, *shape[1:]))
            forget_shapes(model.graph)
