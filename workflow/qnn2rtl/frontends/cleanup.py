"""Tidies a QONNX graph, and applies the user's own transformations."""

import importlib
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx

from qnn2rtl.errors import OptionError
from qnn2rtl.files import replacing
from qnn2rtl.frontends.cleanup_steps import STEPS
from qnn2rtl.frontends.graphs import copy_of
from qnn2rtl.frontends.refusals import refusing
from qnn2rtl.options.importing import CleanupOptions

Step = tuple[str, Callable[[onnx.ModelProto], None]]


def clean(model: onnx.ModelProto, options: CleanupOptions | None = None) -> onnx.ModelProto:
    """A tidied copy of `model`, which computes the same values under the same names."""
    options = options or CleanupOptions()
    steps = _plan(options)
    model = copy_of(model)
    _save(model, options, "00_imported")
    for number, (name, step) in enumerate(steps, 1):
        step(model)
        _save(model, options, f"{number:02}_{name}")
    return model


def _plan(options: CleanupOptions) -> list[Step]:
    for name in options.skip_steps:
        if name not in STEPS:
            raise OptionError(f"--skip-steps is {name!r}; it must be one of {', '.join(STEPS)}")
    defaults = [] if options.skip_cleanup else [name for name in STEPS if name not in options.skip_steps]
    entries = [*(options.cleanup_steps or defaults), *options.transform]
    if options.transform and not options.cleanup_steps:
        entries += defaults  # A transformation may leave nodes unnamed, and shapes out of date.
    return [_step(entry) for entry in entries]


def _step(entry: Any) -> Step:
    if isinstance(entry, str) and entry in STEPS:
        return entry, STEPS[entry]
    with refusing(f"the transformation {entry!r} cannot be made", "check its name and its code", OptionError):
        found = _find(entry) if isinstance(entry, str) else entry
        transformation = found() if isinstance(found, type) else found
    if not hasattr(transformation, "apply"):
        raise OptionError(f"{entry!r} is not a QONNX transformation; derive it from qonnx's Transformation")
    return type(transformation).__name__, partial(_transform, transformation)


def _find(text: str) -> Any:
    place, _, name = text.rpartition(":")
    if not place:
        raise OptionError(f"the cleanup step {text!r} must be module:Name, file.py:Name or one of {', '.join(STEPS)}")
    names = runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
    if name not in names:
        raise OptionError(f"{place} has no transformation named {name!r}")
    return names[name]


def _transform(transformation: Any, model: onnx.ModelProto) -> None:
    from qonnx.core.modelwrapper import ModelWrapper

    with refusing(f"the transformation {type(transformation).__name__} failed", "mend it or leave it out"):
        model.CopyFrom(ModelWrapper(model).transform(transformation).model)


def _save(model: onnx.ModelProto, options: CleanupOptions, name: str) -> None:
    if options.cleanup_debug is not None:
        with replacing(Path(options.cleanup_debug) / f"{name}.onnx") as scratch:
            onnx.save(model, scratch)
