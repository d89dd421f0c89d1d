"""Copies from a .pt2 archive the graph and the raw weights, and nothing that PyTorch would run as Python.

`torch.export.load` unpickles sample inputs and some weights, loads compiled libraries, evaluates the text of
symbolic sizes and guards, and pastes names into generated source.
"""

import ast
import io
import json
import re
import zipfile
from pathlib import Path
from typing import Any

from qnn2rtl.errors import ModelError

GRAPH = "models/model.json"
TABLES = ("data/weights/model_weights_config.json", "data/constants/model_constants_config.json")
SAMPLE_INPUTS = "data/sample_inputs/model.pt"
RAW = re.compile(r"data/weights/weight_\d+|data/constants/tensor_\d+|archive_(format|version)|byteorder|\.data/\w+")

PLAIN = re.compile(r"[\w.+-]*")
OPERATOR = re.compile(
    r"torch\.ops\.(aten|quantized_decomposed)\.(?!from_file)\w+\.\w+|_operator\.(getitem|add|sub|mul|floordiv|eq|ge|le)"
)
SIZE_FUNCTIONS = ("Symbol", "Integer", "Add", "Mul", "Pow", "FloorDiv", "Mod", "PythonMod", "Max", "Min")
CONTAINERS = (None, "builtins.tuple", "builtins.list", "builtins.dict", "collections.OrderedDict")


def vetted(path: Path) -> io.BytesIO:
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        members = {name.partition("/")[2]: name for name in source.namelist()}
        if GRAPH not in members:
            raise ModelError("it holds no exported program; save it with torch.export.save, from a current PyTorch")
        for name, member in members.items():
            if name == GRAPH or name in TABLES:
                target.writestr(f"model/{name}", json.dumps(_vet(json.loads(source.read(member)))))
            elif RAW.fullmatch(name):
                target.writestr(f"model/{name}", source.read(member))
        target.writestr(f"model/{SAMPLE_INPUTS}", b"")
    copy.seek(0)
    return copy


def _vet(value: Any, key: str = "") -> Any:
    if key in ("metadata", "guards_code"):
        return type(value)()
    if isinstance(value, dict):
        return {_vet(name): _vet(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_vet(item, key) for item in value]
    if key == "use_pickle" and value:
        raise ModelError("it holds a pickled object, and loading one can run any code; export it with plain tensors")
    if isinstance(value, str) and not _is_harmless(value, key):
        raise ModelError(f"its {key or 'name'} {value[:60]!r} could run as Python; export the model to ONNX instead")
    return value


def _is_harmless(text: str, key: str) -> bool:
    if key in ("target", "as_operator"):
        return bool(OPERATOR.fullmatch(text))
    if key == "expr_str":
        return _is_size(ast.parse(text, mode="eval").body)
    if key in ("in_spec", "out_spec"):
        return _is_plain_structure(json.loads(text)[1])
    if key == "path_name":
        return bool(re.fullmatch(r"(weight|tensor)_\d+", text))
    return bool(PLAIN.fullmatch(text))


def _is_size(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in SIZE_FUNCTIONS:
        return all(map(_is_size, [*node.args, *(keyword.value for keyword in node.keywords)]))
    if isinstance(node, ast.UnaryOp):
        return _is_size(node.operand)
    return isinstance(node, ast.Constant) and bool(re.fullmatch(r"\w+", str(node.value)))


def _is_plain_structure(spec: dict[str, Any]) -> bool:
    keys = json.loads(spec["context"] or "null") or []
    is_plain = spec["type"] in CONTAINERS and all(PLAIN.fullmatch(str(key)) for key in keys)
    return is_plain and all(map(_is_plain_structure, spec["children_spec"]))
