"""The options of reading a model and cleaning its graph."""

from dataclasses import dataclass
from typing import Any

from qnn2rtl.options.base import Options, option

FORMATS = ("onnx", "tflite", "keras", "tensorflow", "torchscript", "pt2")


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    """How a model is read. `NAME:` ahead of a shape picks one input of several."""

    model_format: str | None = option(None, str, "the model's format (default: by its suffix)", choices=FORMATS)
    input_shape: Any = option((), list, "an input's shape with its batch axis, as [NAME:]1,3,32,32")
    weights: Any = option(None, object, "a Keras JSON model's weights (default: NAME_weights.h5 or the like beside it)")

    def __post_init__(self) -> None:
        super().__post_init__()
        # In Python and YAML, (1, 3, 32, 32) is one shape and not four.
        if self.input_shape and all(isinstance(size, int) for size in self.input_shape):
            object.__setattr__(self, "input_shape", (self.input_shape,))


@dataclass(frozen=True, kw_only=True)
class CleanupOptions(Options):
    """How the graph is tidied. A transformation is a qonnx one: a class, an instance, module:Name or file.py:Name."""

    transform: Any = option((), list, "a QONNX transformation to apply after cleanup: module:Name or file.py:Name")
    cleanup_steps: Any = option((), list, "steps and transformations that take the place of the default cleanup")
    skip_steps: Any = option((), list, "a default cleanup step to leave out")
    skip_cleanup: bool = option(False, bool, "leave out every default cleanup step")
    cleanup_debug: Any = option(None, object, "a folder that gets the graph after each cleanup step")
