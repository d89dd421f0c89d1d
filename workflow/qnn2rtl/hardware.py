"""From LBIR to a design: one unrolled pipeline, or a stream of planned layers."""

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir import Fft, Graph, LogMel
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.design import Design
from qnn2rtl.rtl.kernel import estimate_kernel
from qnn2rtl.rtl.names import top_name
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.rtl.unrolled import build_unrolled
from qnn2rtl.schedule.budget import Budget

WORTH_BUILDING = 0.7
"""An unrolled design is built, to count its LUTs, if this share of its estimate would do."""


def generate(graph: Graph, options: HardwareOptions) -> Design:
    """The Verilog and manifest of a circuit that computes `graph` exactly."""
    _check_clashes(options)
    if serial := next((node for node in graph.nodes if isinstance(node.op, Fft | LogMel)), None):
        if options.bare:
            raise OptionError(f"layer {serial.name!r} cannot be unrolled; leave out --latency and --interface wire")
        return _streamed(graph, options)
    budget = Budget.of(options)
    may_unroll = not (options.stream_bits or options.layer)
    must_unroll = may_unroll and (options.bare or options.cycles == 1)
    guess = estimate_kernel(graph, options)
    cost = Cost(guess.luts / budget.scale, guess.flip_flops)
    if must_unroll or (may_unroll and options.fastest):
        if not budget.excess(cost * WORTH_BUILDING):
            design = build_unrolled(graph, options)
            built = design.manifest["estimate"]
            cost = Cost(built["luts"] / budget.scale, built["flip_flops"])
            if not budget.excess(cost):
                return design
        if must_unroll:
            raise budget.refusal(cost, cycles=1)
    return _streamed(graph, options)


def _check_clashes(options: HardwareOptions) -> None:
    streaming = {
        "--stream-bits": options.stream_bits,
        "--layer": options.layer,
        "--interval": (options.interval or 1) > 1,
    }
    if options.bare and (clashes := [name for name, given in streaming.items() if given]):
        fixed = "--latency" if options.latency is not None else "--interface wire"
        raise OptionError(f"{fixed} is for fully unrolled designs; leave out either it or {clashes[0]}")


def _streamed(graph: Graph, options: HardwareOptions) -> Design:
    # The planner's imports are slow, and an unrolled design does without them.
    from qnn2rtl.schedule.assembly import assemble
    from qnn2rtl.schedule.planner import plan

    return assemble(graph, plan(graph, options), top_name(options.top, graph.name), options)
