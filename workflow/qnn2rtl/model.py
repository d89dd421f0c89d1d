"""A lowered model, as the Python API shows it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qnn2rtl import lbir, samples
from qnn2rtl.errors import OptionError
from qnn2rtl.files import PathLike
from qnn2rtl.summary import describe_graph


@dataclass(frozen=True, repr=False)
class Model:
    """The exact integer form of a network: what the circuit will compute."""

    graph: lbir.Graph

    def __repr__(self) -> str:
        return describe_graph(self.graph)

    def predict(self, *inputs: Any) -> Any:
        """Run real samples: an array or file for each input. The result is an array, or a list for several outputs."""
        shapes = {port.name: port.shape for port in self.graph.inputs}
        outputs = lbir.predict(self.graph, samples.for_inputs(inputs[0] if len(inputs) == 1 else inputs, shapes))
        return outputs[0] if len(outputs) == 1 else outputs

    def save(self, path: PathLike) -> None:
        """Write a .lbir file, or a .onnx file with the streamlined integer QONNX graph."""
        suffix = Path(path).suffix.lower()
        if suffix == ".lbir":
            lbir.save(self.graph, path)
        elif suffix == ".onnx":
            from qnn2rtl import streamlining

            streamlining.save(self.graph, path)
        else:
            raise OptionError(f"{path}: a model is saved as .lbir or .onnx; end the name in one of these")
