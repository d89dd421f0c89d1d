"""Train a recipe, and export it."""

import onnx

from qnn2rtl.sweeps.task import Facts, Task, run
from qnn2rtl.training.datasets import dataset_in
from qnn2rtl.training.options import TrainingOptions
from qnn2rtl.training.running import run_recipe


def main(task: Task) -> Facts:
    given, data = task.settings, dataset_in(task.inputs.get("data"))
    options = TrainingOptions(**given["training"])
    model, scores = run_recipe(given["recipe"], given["framework"], given["network"], data, options)
    onnx.save(model, task.output / "model.onnx")
    return {"scores": scores, "seed": options.seed}


if __name__ == "__main__":
    run(main)
