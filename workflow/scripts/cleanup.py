"""Tidy a QONNX graph."""

import onnx

from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.options.importing import CleanupOptions
from qnn2rtl.sweeps.task import Facts, Task, run


def main(task: Task) -> Facts:
    options = task.settings["options"]
    if options.get("cleanup_debug"):  # Each model needs a folder of its own.
        options = options | {"cleanup_debug": task.output / "steps"}
    model = clean(onnx.load(task.inputs["model"] / "model.onnx"), CleanupOptions(**options))
    onnx.save(model, task.output / "model.onnx")
    return {}


if __name__ == "__main__":
    run(main)
