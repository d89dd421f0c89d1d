"""The .lbir file: a zip archive of one JSON document and NumPy arrays, the same bytes on every run."""

import io
import json
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from qnn2rtl.errors import ModelError
from qnn2rtl.files import PathLike, replacing
from qnn2rtl.lbir.graph import Graph, GraphBuilder
from qnn2rtl.lbir.ports import Port
from qnn2rtl.lbir.tensor import Operator, Tensor
from qnn2rtl.lbir.window import Window

FORMAT = 1


def to_bytes(graph: Graph) -> bytes:
    members: dict[str, bytes] = {}

    def record(item: Any) -> dict[str, Any]:
        return {field.name: plain(getattr(item, field.name)) for field in fields(item)}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name, stream = f"arrays/{len(members)}.npy", io.BytesIO()
            np.save(stream, np.array(value, "<f8" if value.dtype.kind == "f" else "<i8", order="C"))
            members[name] = stream.getvalue()
            return {"array": name}
        if isinstance(value, Tensor):
            return {"tensor": value.name}
        if isinstance(value, Window):
            return {"window": record(value)}
        if isinstance(value, tuple):
            return [plain(part) for part in value]
        return value.item() if isinstance(value, np.generic) else value

    document = {
        "format": FORMAT,
        "name": graph.name,
        "sources": [record(port.tensor) for port in graph.inputs],
        "nodes": [
            {"name": node.name, "op": type(node.op).__name__, "inputs": plain(node.inputs), "fields": record(node.op)}
            for node in graph.nodes
        ],
        "inputs": [record(port) for port in graph.inputs],
        "outputs": [record(port) for port in graph.outputs],
    }
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in {"graph.json": json.dumps(document, indent=1).encode(), **members}.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            archive.writestr(entry, content)
    return stream.getvalue()


def save(graph: Graph, path: PathLike) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(to_bytes(graph))


def load(path: PathLike) -> Graph:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive, Path(path))
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, IndexError) as error:
        raise ModelError(f"{path}: not a whole LBIR file ({error}); lower the model again") from error


def _read(archive: zipfile.ZipFile, path: Path) -> Graph:
    document = json.loads(archive.read("graph.json"))
    if document["format"] != FORMAT:
        raise ModelError(f"{path}: LBIR format {document['format']}, but this release reads {FORMAT}; upgrade qnn2rtl")
    builder, tensors = GraphBuilder(document["name"]), dict[str, Tensor]()

    def record(item: dict[str, Any]) -> dict[str, Any]:
        return {name: revive(value) for name, value in item.items()}

    def revive(value: Any) -> Any:
        match value:
            case {"array": name}:
                return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            case {"tensor": name}:
                return tensors[name]
            case {"window": window}:
                return Window(**record(window))
            case list():
                return tuple(map(revive, value))
        return value

    for source in document["sources"]:
        tensors[source["name"]] = builder.input(**record(source))
    for node in document["nodes"]:
        op = Operator.by_name[node["op"]](**record(node["fields"]))
        tensors[node["name"]] = builder.add(node["name"], op, *revive(node["inputs"]))
    inputs, outputs = ([Port(**record(port)) for port in document[side]] for side in ("inputs", "outputs"))
    return builder.finish(outputs, inputs)
