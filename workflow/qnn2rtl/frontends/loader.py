"""Picks the frontend for a model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import onnx

from qnn2rtl.errors import ModelError, OptionError, ToolError, VerificationError
from qnn2rtl.frontends import onnx_file
from qnn2rtl.frontends.graphs import copy_of
from qnn2rtl.frontends.input_shapes import apply_input_shapes, resolve_shapes
from qnn2rtl.options.importing import FRAMEWORKS, ImportOptions, format_of

PACKAGES = {
    "keras": ("tensorflow", "keras", "qkeras"),
    "tensorflow": ("tensorflow", "tf2onnx"),
    "torchscript": ("torch",),
    "pt2": ("torch", "onnxscript"),
}


def load(source: Any, options: ImportOptions | None = None, samples: Any = None) -> onnx.ModelProto:
    """Read a file, a PyTorch or Brevitas module, a Keras or QKeras model, or an ONNX model, as QONNX.

    What comes through a framework is compared with that framework's own outputs, on `samples` or on seeded inputs.
    """
    options = options or ImportOptions()
    if not isinstance(source, str | os.PathLike):
        return _from_object(source, options, samples)
    path = Path(source)
    if not path.exists():
        raise ModelError(f"{path}: there is no such file; check the path")
    model_format = format_of(path, options.model_format)
    try:
        return _from_file(path, model_format, options, samples)
    except (ModelError, OptionError, ToolError, VerificationError) as error:
        raise type(error)(f"{path}: {error}") from error


def _from_file(path: Path, model_format: str, options: ImportOptions, samples: Any) -> onnx.ModelProto:
    if options.weights is not None and model_format != "keras":
        raise OptionError(f"--weights is for Keras models, and this is read as {model_format}; leave it out")
    _require(model_format)
    if model_format == "onnx":
        return _from_onnx(onnx_file.read(path), options)
    if model_format == "tflite":
        from qnn2rtl.frontends import tflite

        return tflite.convert(path, resolve_shapes(tflite.input_shapes(path), options.input_shape))
    if model_format == "keras":
        from qnn2rtl.frontends.keras import files

        return _from_object(files.read(path, options.weights), options, samples)
    if model_format == "tensorflow":
        from qnn2rtl.frontends import tensorflow

        return tensorflow.convert(path, options.input_shape, samples)
    if model_format == "pt2":
        from qnn2rtl.frontends.pytorch import program

        return program.convert(path, options.input_shape, samples)
    from qnn2rtl.frontends.pytorch import torchscript

    return _from_object(torchscript.read(path), options, samples)


def _require(model_format: str) -> None:
    for package in PACKAGES.get(model_format, ()):
        if find_spec(package) is None:
            extra = FRAMEWORKS[model_format]
            raise ToolError(f"reading it needs {package}; install it with: pip install 'qnn2rtl[{extra}]'")
    if FRAMEWORKS.get(model_format) == "tensorflow":
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        with _without_stderr():  # Its banners come from C++ before any log level applies.
            import_module("tensorflow")


@contextmanager
def _without_stderr() -> Iterator[None]:
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _from_object(source: Any, options: ImportOptions, samples: Any) -> onnx.ModelProto:
    packages = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    if "qonnx" in packages:  # a ModelWrapper
        source = source.model
    if isinstance(source, onnx.ModelProto):
        onnx_file.check(source)
        return _from_onnx(copy_of(source), options)
    if "keras" in packages:
        from qnn2rtl.frontends.keras import exporter

        return exporter.export(source, options.input_shape, samples)
    if "torch" in packages and callable(source):
        from qnn2rtl.frontends.pytorch import module

        return module.export(source, options.input_shape, samples)
    raise ModelError(
        f"a {type(source).__name__} is not a model that can be loaded; "
        "give a path, a PyTorch module, a Keras 3 model or an ONNX model"
    )


def _from_onnx(model: onnx.ModelProto, options: ImportOptions) -> onnx.ModelProto:
    apply_input_shapes(model, options.input_shape)
    return onnx_file.standardized(model)
