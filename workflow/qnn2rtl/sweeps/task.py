"""What a rule hands to its script, and the record that the script leaves beside its results."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from qnn2rtl import __version__
from qnn2rtl.errors import Qnn2RtlError

RECORD = "record.json"
ERROR = "error: "
"""In a log, the text after this is why the stage refused."""

DISTRIBUTIONS = {"qkeras": "qkeras-v3", "sklearn": "scikit-learn"} | {
    name: name
    for name in ("brevitas", "cocotb", "keras", "numpy", "onnx", "onnxruntime", "qonnx", "tensorflow", "torch")
}

Facts = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """`inputs` are the folders of earlier stages, by role; `files` the user's files, with their fingerprints."""

    settings: dict[str, Any]
    inputs: dict[str, Path]
    files: dict[str, str]
    output: Path


def run(stage: Callable[[Task], Facts]) -> None:
    """Run a stage on the task that arrives on standard input. A refusal is printed with no traceback."""
    given, start = json.load(sys.stdin), time.perf_counter()
    inputs = {role: Path(folder) for role, folder in given["inputs"].items()}
    task = Task(given["settings"], inputs, given["files"], Path(given["output"]))
    task.output.mkdir(parents=True, exist_ok=True)
    try:
        facts = stage(task)
    except Qnn2RtlError as error:
        sys.exit(f"{ERROR}{error}")
    versions = {name: metadata.version(name) for module, name in DISTRIBUTIONS.items() if module in sys.modules}
    record = facts | {
        "seconds": round(time.perf_counter() - start, 2),
        "settings": task.settings,
        "files": task.files | facts.get("files", {}),
        "versions": {"qnn2rtl": __version__} | versions | facts.get("versions", {}),
    }
    (task.output / RECORD).write_text(json.dumps(record, indent=1) + "\n")


def read_record(folder: Path) -> Facts:
    return json.loads((folder / RECORD).read_bytes())


def tool_version(tool: str) -> dict[str, str]:
    command = ["iverilog" if tool == "icarus" else tool, "-V"]
    banner = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {tool: "".join(re.findall(r"\d+\.\d+", banner)[:1])}
