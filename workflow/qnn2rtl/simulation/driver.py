"""The cocotb test that steps a bench through the runs in plan.json, and notes how each ended in report.json.

It runs inside the simulator from a copy, and imports nothing of the package, so that it starts quickly.
"""

import json
import logging
import random
import warnings
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, First, Timer

PERIOD_NS = 10
POWER_UP_CYCLES = 16
WORK = Path(__file__).parent


@cocotb.test()
async def play(bench: Any) -> None:
    plan = json.loads((WORK / "plan.json").read_text())
    sources = [f"in{index}" for index in range(len(plan["inputs"]))]
    for name in sources:
        bench[f"host_{name}_tvalid"].value = 0
    for index in range(len(plan["outputs"])):
        bench[f"out{index}_tready"].value = 0
    Clock(bench.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)

    report: list[dict[str, Any]] = []
    for run, least in zip(plan["runs"], plan["least_cycles"], strict=True):
        bench.reset.value = 1
        for name, value in run.items():
            bench[name].value = value
        await ClockCycles(bench.clk, 1 if report else POWER_UP_CYCLES)
        await bench.clk.falling_edge
        bench.reset.value = 0
        sinks = attach_host(bench, plan, run) if run["from_host"] else []
        await bench.clk.falling_edge
        while not bench.done.value:
            # Watching a signal slows every clock, so that waits until the run may be over.
            tick, least = Timer(plan["tick"] * PERIOD_NS, "ns"), least - plan["tick"]
            await (tick if least > 0 else First(bench.done.rising_edge, tick))
            print("@cycles", int(bench.cycles.value), flush=True)
        await bench.clk.falling_edge
        report.append(
            {
                "cycles": int(bench.cycles.value),
                "taken": [bool(bench[f"{name}_done"].value) for name in sources],
                "undefined": [bool(bench[f"{name}_undefined"].value) for name in sources],
                "frames": [[len(sink.recv_nowait().tdata) for _ in range(sink.count())] for sink in sinks],
            }
        )
        (WORK / "report.json").write_text(json.dumps(report))
        if not run["cut"] and int(bench.finished.value) != run["samples"]:
            return


def attach_host(bench: Any, plan: dict[str, Any], run: dict[str, int]) -> list[Any]:
    """Hand every port to cocotbext-axi, which pauses at random. Returns the sinks."""
    from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

    warnings.simplefilter("ignore", DeprecationWarning)
    logging.getLogger(f"cocotb.{bench._name}").setLevel(logging.WARNING)
    chance = random.Random(run["seed"])

    def attach(kind: Any, prefix: str) -> Any:
        end = kind(AxiStreamBus.from_prefix(bench, prefix), bench.clk, byte_lanes=1)
        end.set_pause_generator(iter(lambda: chance.random() < 0.3, None))
        return end

    for index, stream in enumerate(plan["inputs"]):
        source, size, beats = attach(AxiStreamSource, f"host_in{index}"), stream["bytes"], stream["beats"]
        with (WORK / f"in{index}.bin").open("rb") as file:
            data = file.read(run["samples"] * beats * size)
        words = [int.from_bytes(data[start : start + size]) for start in range(0, len(data), size)]
        for sample in range(run["samples"]):
            start = sample * beats % len(words)
            source.send_nowait(words[start : start + beats])
    return [attach(AxiStreamSink, f"out{index}") for index in range(len(plan["outputs"]))]
