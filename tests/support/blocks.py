"""Running cocotb tests on one hand-written Verilog block."""

import json
import os
import tempfile
from pathlib import Path

from qnn2rtl.simulation.simulators import Icarus


def run_block(sources, top, module, parameters=None, tests=None, files=None, settings=None, seed=0):
    """Run the `@cocotb.test()` functions of the file `module` under Icarus, and fail if any does.

    `sources` lists Verilog files, or maps names to text. `tests` picks tests by name. `files` maps the names of memory
    files to text. The tests read `parameters` and `settings` with `block_settings()`.
    """
    if not isinstance(sources, dict):
        sources = {Path(source).name: Path(source).read_text() for source in sources}
    environment = {"BLOCK_SETTINGS": json.dumps((parameters or {}) | (settings or {}))}
    if tests:
        environment["COCOTB_TEST_FILTER"] = rf"\.({'|'.join([tests] if isinstance(tests, str) else tests)})\b"
    with tempfile.TemporaryDirectory() as scratch:
        simulator = Icarus(Path(scratch), top, sources, parameters or {})
        simulator.build()
        for name, text in (files or {}).items():
            (simulator.work / "rtl" / name).write_text(text)
        log = "".join(simulator.run(Path(module).absolute(), seed, environment))
        results = simulator.failures()
    assert results, f"no cocotb test ran:\n{log}"
    assert not any(results.values()), log


def block_settings():
    """Inside a cocotb test: the parameters and settings that `run_block` was given."""
    return json.loads(os.environ["BLOCK_SETTINGS"])
