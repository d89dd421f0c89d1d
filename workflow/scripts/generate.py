"""Write a design."""

from qnn2rtl import lbir
from qnn2rtl.hardware import generate
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.sweeps.task import Facts, Task, run


def main(task: Task) -> Facts:
    graph = lbir.load(task.inputs["model"] / "model.lbir")
    generate(graph, HardwareOptions(**task.settings["options"])).write(task.output)
    return {}


if __name__ == "__main__":
    run(main)
