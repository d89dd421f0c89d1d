"""The options of reading a model and cleaning its graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qnn2rtl.errors import OptionError
from qnn2rtl.files import PathLike
from qnn2rtl.options.base import Options, option

SUFFIXES = {
    "onnx": (".onnx", ".qonnx"),
    "tflite": (".tflite",),
    "keras": (".h5", ".hdf5", ".keras", ".json"),
    "tensorflow": (".pb",),
    "torchscript": (".pt", ".pth", ".zip"),
    "pt2": (".pt2",),
}
FORMATS = tuple(SUFFIXES)
# The extra, and the workflow's environment, of each format that needs a framework.
FRAMEWORKS = {"keras": "tensorflow", "tensorflow": "tensorflow", "torchscript": "pytorch", "pt2": "pytorch"}


def format_of(path: PathLike, model_format: str | None = None) -> str:
    """The format that the user named, or else the one that the suffix names. A folder is a SavedModel."""
    path = Path(path)
    by_suffix = (name for name, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes)
    found = model_format or ("tensorflow" if path.is_dir() else next(by_suffix, None))
    if found is None:
        raise OptionError(f"{path}: its suffix names no format; give --model-format, one of {', '.join(FORMATS)}")
    return found


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    """How a model is read. `NAME:` ahead of a shape picks one input of several."""

    model_format: str | None = option(None, str, "the model's format (default: by its suffix)", choices=FORMATS)
    input_shape: Any = option((), list, "an input's shape with its batch axis, as [NAME:]1,3,32,32")
    weights: Any = option(None, object, "a Keras JSON model's weights (default: NAME_weights.h5 or the like beside it)")

    def __post_init__(self) -> None:
        super().__post_init__()
        # In Python and YAML, (1, 3, 32, 32) is one shape and not four.
        if self.input_shape and all(isinstance(size, int | None) for size in self.input_shape):
            object.__setattr__(self, "input_shape", (self.input_shape,))


@dataclass(frozen=True, kw_only=True)
class CleanupOptions(Options):
    """How the graph is tidied. A transformation is a qonnx one: a class, an instance, module:Name or file.py:Name."""

    transform: Any = option((), list, "a QONNX transformation to apply after cleanup: module:Name or file.py:Name")
    cleanup_steps: Any = option((), list, "steps and transformations that take the place of the default cleanup")
    skip_steps: Any = option((), list, "a default cleanup step to leave out")
    skip_cleanup: bool = option(False, bool, "leave out every default cleanup step")
    cleanup_debug: Any = option(None, object, "a folder that gets the graph after each cleanup step")
