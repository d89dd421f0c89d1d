"""A plan as entries of the manifest."""

from typing import Any

from qnn2rtl.rtl.stream.cost import Cost, estimate_entry
from qnn2rtl.schedule.layers import Layer
from qnn2rtl.schedule.network import part_cost
from qnn2rtl.schedule.planner import Plan


def plan_entries(plan: Plan) -> dict[str, Any]:
    """`estimate` is the whole design's. `plan` has a row for each input, layer and output, with its converters."""
    network, scale, rows = plan.network, plan.budget.scale, []
    for index, (site, form) in enumerate(zip(network.choice.sites, network.choice.forms, strict=True)):
        layer = site.owner if isinstance(site.owner, Layer) else None
        parts = [part for part in network.parts() if part.site == index]
        links = [link for link in network.links if link.target.site == index]
        row = {
            "name": site.owner.name,
            "kind": form.kind if layer else "output" if site.sources else "input",
            "operators": [type(node.op).__name__ for node in layer.nodes] if layer else [],
            "form": form.text,
            "sources": list(site.sources),
            "input_lanes": [stream.lanes for stream in form.inputs],
            "output_lanes": form.output.lanes,
            "queues": [link.depth for link in links if link.source.site != index],
            "cycles": form.cycles,
            "bottleneck": form.cycles == network.choice.cycles,
            "multipliers": form.multipliers,
            "products": layer.products if layer else 0,
        }
        rows.append(row | estimate_entry(sum(map(part_cost, parts), Cost()), scale))
    return {"estimate": estimate_entry(network.cost, scale), "budget": plan.budget.limits, "plan": rows}
