"""Mixing the layers of several choices.

Prices move whole layers between resources, so a budget can fall between two choices that are each over a different
limit. A mixture of their layers often fits.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.schedule.choice import Choice
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.routes import route


def blend(choices: Sequence[Choice], rank: Callable[[Cost], tuple[float, float]]) -> Choice:
    """Start from the choice of lowest `rank`, and swap in forms of the others for as long as that lowers it."""
    best = min(choices, key=lambda choice: rank(choice.cost))
    sites, forms, total = best.sites, list(best.forms), best.cost
    costs = [form.cost(best.prices) for form in forms]
    edges = [(source, target, port) for target, site in enumerate(sites) for port, source in enumerate(site.sources)]
    offers = dict.fromkeys(
        (index, form, form.cost(choice.prices)) for choice in choices for index, form in enumerate(choice.forms)
    )

    def with_converters(index: int, form: Form, cost: Cost) -> Cost:
        trial = [*forms[:index], form, *forms[index + 1 :]]
        ends = (
            (trial[source].output, trial[target].inputs[port])
            for source, target, port in edges
            if index in (source, target)
        )
        return sum((route(*pair, best.limit).cost for pair in ends), cost)

    while True:
        rests = [total + with_converters(index, form, costs[index]) * -1 for index, form in enumerate(forms)]
        swaps = [
            (rests[offer[0]] + with_converters(*offer), offer)
            for offer in offers
            if offer[1:] != (forms[offer[0]], costs[offer[0]])
        ]
        swapped, (index, form, cost) = min(
            swaps, key=lambda swap: rank(swap[0]), default=(total, (0, forms[0], costs[0]))
        )
        if rank(swapped) >= rank(total):
            return replace(best, forms=forms, cost=total)
        total, forms[index], costs[index] = swapped, form, cost
