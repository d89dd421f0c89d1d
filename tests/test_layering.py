"""Imports point one way: nothing ahead of LBIR knows hardware, and nothing after it knows ONNX."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "workflow/qnn2rtl"
FRAMEWORKS = {"onnx", "qonnx", "onnxruntime", "torch", "brevitas", "tensorflow", "keras", "qkeras"}
AHEAD = {"training", "frontends", "custom_ops", "lowering", "streamlining", "audio"}
AFTER = {"arithmetic", "schedule", "rtl", "hardware", "handover", "simulation", "synthesis"}
ON_TOP = {"api", "cli", "commands", "model", "reporting"}

FORBIDDEN = {
    **dict.fromkeys(AHEAD, AFTER | ON_TOP),
    **dict.fromkeys(AFTER, AHEAD | FRAMEWORKS | ON_TOP),
    **dict.fromkeys(("lbir", "options"), AHEAD | AFTER | FRAMEWORKS | ON_TOP),
}
FORBIDDEN["arithmetic"] = FORBIDDEN["arithmetic"] | {"schedule", "rtl"}


def imported(path):
    """Our top-level modules and the outside packages that a file imports, lazily or not."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).removeprefix("qnn2rtl.").split(".")[0] for alias in node.names)


@pytest.mark.parametrize("part", sorted(FORBIDDEN))
def test_imports_point_one_way(part):
    files = [*PACKAGE.glob(f"{part}/**/*.py"), *PACKAGE.glob(f"{part}.py")]
    assert files
    wrong = [
        (str(path.relative_to(PACKAGE)), name) for path in files for name in imported(path) if name in FORBIDDEN[part]
    ]
    assert wrong == []


def test_the_command_line_starts_with_the_standard_library_alone():
    code = f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); import qnn2rtl.cli; qnn2rtl.cli.main(['--help'])"
    assert "compile" in subprocess.run([sys.executable, "-S", "-c", code], capture_output=True, text=True).stdout
