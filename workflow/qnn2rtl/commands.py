"""What each command does."""

import json as json_format
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import qnn2rtl
from qnn2rtl.errors import OptionError
from qnn2rtl.files import replacing
from qnn2rtl.project import init
from qnn2rtl.rtl.design import MANIFEST, Design
from qnn2rtl.schedule.display import describe_plan
from qnn2rtl.summary import describe_timing


def compile_model(model: str, output: str, **options: Any) -> None:
    design = qnn2rtl.compile(model, **options)
    design.write(output)
    print(f"{output}: {describe_timing(design.manifest)}")
    for port in design.graph.outputs:
        if port.then:
            print(f"The last {port.then} of output {port.name!r} is left to the host: apply it to the decoded values.")


def simulate_design(design: str, inputs: list[str] | None, output: str | None, **settings: Any) -> None:
    opened = Design.open(design)
    names = [port.name for port in opened.graph.outputs]
    suffixes = (".npy", ".npz") if len(names) == 1 else (".npz",)
    if output and Path(output).suffix not in suffixes:
        raise OptionError(f"{output}: these outputs are saved as {' or '.join(suffixes)}; end the name that way")
    result = qnn2rtl.simulate(opened, inputs, **settings)
    if output:
        with replacing(output) as scratch:
            if scratch.suffix == ".npy":
                np.save(scratch, result.outputs[0])
            else:
                _save_named(scratch, dict(zip(names, result.outputs, strict=True)))
    print(result)


def _save_named(path: Path, arrays: dict[str, Any]) -> None:
    """As `np.savez`, which would take a name such as "file" for its own keyword."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def synthesize_design(design: str, no_hard_blocks: bool, json: bool) -> None:
    resources = qnn2rtl.synthesize(design, hard_blocks=not no_hard_blocks)
    print(json_format.dumps(asdict(resources)) if json else resources)


def inspect(model: str, output: str | None, **options: Any) -> None:
    design = Design.open(model) if (Path(model) / MANIFEST).is_file() else None
    lowered = qnn2rtl.load(qnn2rtl.Model(design.graph) if design else model, **options)
    if output:
        if Path(output).exists() and Path(output).samefile(model):
            raise OptionError(f"{output} is the model itself; choose another name")
        lowered.save(output)
    print(lowered, end="\n\n" if design else "\n")
    if design:
        print(*filter(None, [describe_plan(design.manifest), describe_timing(design.manifest)]), sep="\n\n")


COMMANDS: dict[str, Callable[..., None]] = {
    "compile": compile_model,
    "simulate": simulate_design,
    "synthesize": synthesize_design,
    "init": init,
    "inspect": inspect,
}
