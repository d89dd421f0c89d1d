"""Simulate a design on the test set, or on seeded inputs."""

from qnn2rtl.rtl.design import Design
from qnn2rtl.simulation import simulate
from qnn2rtl.sweeps.task import Facts, Task, run, tool_version
from qnn2rtl.training.datasets import dataset_in
from qnn2rtl.training.inspection import inspect_classifier
from qnn2rtl.training.metrics import predicted_classes, score


def main(task: Task) -> Facts:
    options, data = task.settings["options"], dataset_in(task.inputs.get("data"))
    design = Design.open(task.inputs["model"])
    result = simulate(
        design,
        data.test_inputs({port.name: port.shape for port in design.graph.inputs}) if data else None,
        samples=None if data else options.get("samples"),
        simulator=options.get("simulator"),
        # It lies beside the folder, which Snakemake removes when the design fails.
        waveform=f"{task.output}.vcd" if options.get("waveform") else None,
    )
    facts = {name: getattr(result, name) for name in ("samples", "latency", "interval", "simulator", "checks")}
    scores = score(result.outputs[0], data)
    if data and "accuracy" in scores:
        facts |= inspect_classifier(design.graph, predicted_classes(result.outputs[0], data), data)
    return facts | {"scores": scores, "versions": tool_version(result.simulator)}


if __name__ == "__main__":
    run(main)
