"""Lower to LBIR, and compare the result with the graph."""

from dataclasses import replace

import onnx

from qnn2rtl import lbir
from qnn2rtl.lowering import lower
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.summary import describe_graph
from qnn2rtl.sweeps.task import Facts, Task, run
from qnn2rtl.training.datasets import dataset_in
from qnn2rtl.training.evaluation import check_lowering


def main(task: Task) -> Facts:
    model, name = onnx.load(task.inputs["model"] / "model.onnx"), task.settings["name"]
    options = LoweringOptions(**task.settings["options"])
    graph = lower(model, options, name)
    lbir.save(graph, task.output / "model.lbir")
    with_scores = lower(model, replace(options, class_only=False), name) if options.class_only else graph
    facts = check_lowering(model, with_scores, dataset_in(task.inputs.get("data")))
    return facts | {"layers": describe_graph(graph)}


if __name__ == "__main__":
    run(main)
