"""Finding the first layer that goes wrong, by playing a sample again with probes inside the design."""

from collections.abc import Sequence

import numpy as np

from qnn2rtl import lbir
from qnn2rtl.errors import ToolError
from qnn2rtl.lbir.arrays import Ints
from qnn2rtl.rtl.design import Design
from qnn2rtl.simulation.bench import Bench, Probe
from qnn2rtl.simulation.runs import full_rate
from qnn2rtl.simulation.session import Recording, play
from qnn2rtl.simulation.streams import Stream


def blame(design: Design, codes: Sequence[Ints], sample: int, simulator: str | None) -> str:
    """A sentence on the first layer that differs from the model for this sample."""
    tensors = {node.name: node.output for node in design.graph.nodes}
    layers = [layer for layer in design.manifest.get("layers", ()) if layer.get("signals") and layer["name"] in tensors]
    probes = [_probe(layer, tensors[layer["name"]]) for layer in layers]
    if not probes:
        return "The manifest lists no layers to look into"
    held = not all(probe.when for probe in probes)
    # A stream may go wrong through what the sample before left behind.
    played = [x[sample if held else max(sample - 1, 0) : sample + 1] for x in codes]
    run = full_rate(design.manifest, design.manifest["latency_cycles"] + 1 if held else len(played[0]), 0)
    try:
        (outcome,) = play(design, Bench(design.manifest, probes), played, [run], simulator).outcomes
    except ToolError as error:
        return f"The signals in the manifest's layers cannot be read: {error}"
    expected = lbir.trace(design.graph, played)
    for probe, recording in zip(probes, outcome.probes, strict=True):
        wanted = expected[tensors[probe.stream.name]]
        if fault := _fault(probe, recording, wanted):
            return f"The first layer that differs is {probe.stream.name!r}: {fault}"
    return "Every layer is right when that sample is played alone, so the fault lies in the ports or their timing"


def difference(actual: Ints, wanted: Ints) -> str:
    """Describe the first element that differs in two arrays of one sample."""
    index = tuple(int(i) for i in np.argwhere(actual != wanted)[0])
    return f"element {list(index)} is {actual[index]}, and the model gives {wanted[index]}"


def _probe(layer: dict, tensor: lbir.Tensor) -> Probe:
    lanes, lane_bits = layer.get("lanes", tensor.size), layer.get("lane_bits", layer["bits"])
    stream = Stream(tensor.name, tensor.size, lanes, lane_bits, layer["bits"], layer["signed"], lanes * lane_bits)
    return Probe(stream, layer["signals"], layer.get("when", ()))


def _fault(probe: Probe, recording: Recording, wanted: Ints) -> str | None:
    computed = np.ones(probe.stream.size, bool)
    if len(probe.signals) == probe.stream.size:
        computed = np.array([signal is not None for signal in probe.signals])
    for index, (actual, sample) in enumerate(zip(recording.codes, wanted, strict=False)):
        actual = np.where(computed, actual[: sample.size], sample.ravel()).reshape(sample.shape)
        if (actual != sample).any():
            return "it has undefined bits" if index in recording.undefined else difference(actual, sample)
    if len(recording.codes) < len(wanted):
        return f"it stops after {recording.beats} of {len(wanted) * probe.stream.beats} beats"
    return None
