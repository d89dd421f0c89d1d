"""Synthesize a design."""

from dataclasses import asdict

from qnn2rtl.sweeps.task import Facts, Task, run, tool_version
from qnn2rtl.synthesis import place_and_route, synthesize


def main(task: Task) -> Facts:
    design, options = task.inputs["model"], task.settings["options"]
    facts = {"fmax_mhz": round(place_and_route(design).fmax_mhz, 1)} if options.get("place_and_route") else {}
    resources = synthesize(design, hard_blocks=options.get("hard_blocks", True), flatten=options.get("flatten", True))
    return facts | asdict(resources) | {"versions": tool_version("yosys")}


if __name__ == "__main__":
    run(main)
