"""The entries of manifest.json."""

from collections.abc import Iterable, Sequence
from typing import Any

from qnn2rtl.lbir import Port
from qnn2rtl.lbir.arrays import compact
from qnn2rtl.options.hardware import HardwareOptions

FORMAT = 1

Entry = dict[str, Any]


def port_names(count: int, side: str, interface: str) -> list[str]:
    """The top module's names for the streams of one `side`, "input" or "output"."""
    stem = {"axis": ("s_axis", "m_axis"), "wire": ("x", "y")}[interface][side == "output"]
    return [stem] if count == 1 else [f"{stem}{index}" for index in range(count)]


def port_entry(port: Port, name: str, side: str, lanes: int | None = None, lane_bits: int | None = None) -> Entry:
    """Describe the stream `name`. By default a beat holds a whole sample, tightly packed."""
    tensor = port.tensor
    entry = {
        "name": port.name,
        "port": name,
        "shape": [int(size) for size in port.shape],
        "order": [int(axis) for axis in port.order],
        "lanes": int(lanes or tensor.size),
        "lane_bits": int(lane_bits or tensor.bits),
        "bits": tensor.bits,
        "signed": tensor.signed,
        "min": tensor.min,
        "max": tensor.max,
        "scale": _numbers(port.scale),
        "offset": _numbers(port.offset),
    }
    if side == "input":
        entry["rounding"] = port.rounding
    elif port.then:
        entry |= {"then": port.then, "then_axes": [int(axis) for axis in port.then_axes]}
    return entry


def data_bits(entry: Entry, interface: str) -> int:
    """The width of a port's data signal."""
    bits = entry["lanes"] * entry["lane_bits"]
    return -(-bits // 8) * 8 if interface == "axis" else bits


def manifest(
    top: str,
    options: HardwareOptions,
    files: Iterable[str],
    inputs: Sequence[Entry],
    outputs: Sequence[Entry],
    *,
    latency: int,
    interval: int,
    **more: Any,
) -> Entry:
    """The whole document. The Verilog among `files` becomes `sources`, the top module's first."""
    sources = sorted((name for name in files if name.endswith((".v", ".sv"))), key=lambda name: name != f"rtl/{top}.v")
    return {
        "format": FORMAT,
        "top": top,
        "target": options.target,
        "interface": options.interface,
        "sources": sources,
        "latency_cycles": int(latency),
        "interval_cycles": int(interval),
        "clock_mhz": options.clock_mhz,
        "inputs": list(inputs),
        "outputs": list(outputs),
        **more,
    }


def _numbers(array: Any) -> Any:
    values = compact(array).astype(float)
    return values.item() if values.size == 1 else values.tolist()
