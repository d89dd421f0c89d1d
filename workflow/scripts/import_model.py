"""Read a trained model as QONNX."""

import onnx

from qnn2rtl import frontends
from qnn2rtl.options.importing import ImportOptions
from qnn2rtl.sweeps.task import Facts, Task, run


def main(task: Task) -> Facts:
    model = frontends.load(task.settings["file"], ImportOptions(**task.settings["options"]))
    onnx.save(model, task.output / "model.onnx")
    return {}


if __name__ == "__main__":
    run(main)
