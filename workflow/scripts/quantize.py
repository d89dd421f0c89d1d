"""Quantize a float model, and score it before that."""

import onnx

from qnn2rtl.frontends.calibration import quantize
from qnn2rtl.options.calibration import CalibrationOptions
from qnn2rtl.sweeps.task import Facts, Task, run
from qnn2rtl.training.datasets import dataset_in
from qnn2rtl.training.evaluation import calibration_samples, float_scores


def main(task: Task) -> Facts:
    model, data = onnx.load(task.inputs["model"] / "model.onnx"), dataset_in(task.inputs.get("data"))
    options = CalibrationOptions(**task.settings["options"])
    samples = None if options.calibration or data is None else calibration_samples(model, data)
    onnx.save(quantize(model, samples, options), task.output / "model.onnx")
    return {"scores": float_scores(model, data)}


if __name__ == "__main__":
    run(main)
