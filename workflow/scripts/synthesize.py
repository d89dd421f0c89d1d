"""Synthesize a design."""

from dataclasses import asdict

from qnn2rtl.sweeps.task import Facts, Task, run, tool_version
from qnn2rtl.synthesis import synthesize


def main(task: Task) -> Facts:
    resources = synthesize(task.inputs["model"], hard_blocks=task.settings["options"].get("hard_blocks", True))
    return asdict(resources) | {"versions": tool_version("yosys")}


if __name__ == "__main__":
    run(main)
