"""From a rate or a budget to a plan."""

import math
from dataclasses import dataclass, replace

from qnn2rtl.errors import OptionError
from qnn2rtl.lbir import Graph
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.stream.cost import Cost
from qnn2rtl.schedule.blending import blend
from qnn2rtl.schedule.budget import RESOURCES, Budget
from qnn2rtl.schedule.buffers import Schedule, Speed
from qnn2rtl.schedule.choice import Choice, TooFastError, choose, find_sites
from qnn2rtl.schedule.form import Form
from qnn2rtl.schedule.layers import Partition
from qnn2rtl.schedule.network import Network, Part

SLOWEST = 1 << 40
PRICE_ROUNDS = 12
DESPERATE = 64
ATTEMPTS = 8
WORTH_WAITING = 0.03
"""The share of a design that shallower buffers must save, for stages to be left waiting."""
CLOSE_ENOUGH = 1.01
"""The search for the fastest design ends when its bounds are within this ratio."""


@dataclass(frozen=True)
class Plan:
    network: Network
    speed: Speed
    budget: Budget


def plan(graph: Graph, options: HardwareOptions) -> Plan:
    """The least hardware that meets the rate, or the fastest that fits; else an OptionError that says what is over."""
    return _Planner(graph, options).plan()


class _Planner:
    def __init__(self, graph: Graph, options: HardwareOptions) -> None:
        self.options, self.budget = options, Budget.of(options)
        self.sites = find_sites(Partition(graph, options))
        self.reserve = Cost()  # what earlier attempts cost beyond their estimates

    def plan(self) -> Plan:
        target = self.options.cycles or SLOWEST
        limit = target
        failed: list[list[Form]] = []
        for _ in range(ATTEMPTS):
            choice = self._fitting(limit)
            if self.budget.excess(choice.cost) and not failed:
                raise self.budget.refusal(choice.cost, self.options.cycles)
            if self.options.fastest and not self._strain(choice):
                choice = self._fastest(choice)
            if list(choice.forms) in failed:
                break
            failed.append(list(choice.forms))
            network = Network(choice)
            speed = self._schedule(network, target)
            if speed.interval > target:
                limit = max(choice.cycles - (speed.interval - target), choice.cycles // 2, 1)
                continue
            _place_memories(network, self.budget)
            cost = network.cost
            if not self.budget.excess(cost):
                return Plan(network, speed, self.budget)
            surprise = {key: getattr(cost, key) - getattr(choice.cost, key) for key in (*RESOURCES, "flip_flops")}
            self.reserve = Cost(**{key: max(more, getattr(self.reserve, key)) for key, more in surprise.items()})
        if speed.interval > target:
            raise OptionError(f"the nearest plan takes {speed.interval:,} cycles a sample; allow that --interval")
        raise self.budget.refusal(cost, self.options.cycles)

    def _strain(self, choice: Choice) -> float:
        return self.budget.strain(choice.cost + self.reserve)

    def _fitting(self, cycles: int, thorough: bool = True) -> Choice:
        """The cheapest choice that fits, or else the nearest. A resource that runs short is made dearer."""
        budget, prices, factor = self.budget, self.budget.prices, 2.0
        tried: list[Choice] = []
        short: set[str] = set()
        for _ in range(PRICE_ROUNDS):
            tried.append(choice := choose(self.sites, cycles, prices, self.options.stream_bits))
            over = set(budget.excess(choice.cost + self.reserve))
            if not over and (not short or not thorough):
                break
            if over and self._hopeless(choice):
                return min(tried, key=self._strain)
            if over == set(RESOURCES):
                break
            if short and over != short:
                factor = math.sqrt(factor)
                if factor < 1.1:
                    break
            for resource in over or short:
                prices = prices.raised(resource, factor if over else 1 / factor)
            short = over or short
        if all(map(self._strain, tried)):  # Let every layer show what it can save, however dearly.
            lacking = sorted(budget.excess(tried[0].cost + self.reserve))
            dear = (budget.prices.raised(resource, DESPERATE) for resource in lacking)
            tried += [choose(self.sites, cycles, prices, self.options.stream_bits) for prices in dear]
        return blend(tried, lambda cost: (budget.strain(cost + self.reserve), round(budget.prices.of(cost))))

    def _hopeless(self, choice: Choice) -> bool:
        """The cheapest design costs more than the whole budget is worth, so no trade of resources can make it fit."""
        if len(self.budget.limits) < len(RESOURCES):
            return False
        whole = Cost(**self.budget.limits) * (1 / self.budget.scale)
        return choice.prices.of(replace(choice.cost, flip_flops=0)) > 1.2 * choice.prices.of(whole)

    def _fastest(self, fitting: Choice) -> Choice:
        too_fast = 0
        while fitting.cycles > max(too_fast + 1, too_fast * CLOSE_ENOUGH):
            cycles = min(max(math.isqrt(max(too_fast, 1) * fitting.cycles), too_fast + 1), fitting.cycles - 1)
            try:
                choice = self._fitting(cycles, thorough=False)
            except TooFastError:
                choice = None
            if choice and not self._strain(choice):
                fitting = choice
            else:
                too_fast = cycles
        return min(self._fitting(fitting.cycles), fitting, key=lambda choice: (self._strain(choice), choice.cycles))

    def _schedule(self, network: Network, target: int) -> Speed:
        """Size the buffers so that the slowest stage never waits, unless time to spare buys much shallower ones."""
        cycles = [placed.stage.cycles for placed in network.stages]
        schedule, prices = Schedule(network), network.choice.prices
        speed = schedule.fit(max(cycles), prices)
        relaxed = min(target, sum(cycles))
        price, depths = schedule.price(prices), [part.depth for part in network.parts()]
        if self.options.fastest or relaxed <= max(speed.interval, CLOSE_ENOUGH * max(cycles)):
            return speed
        if price < WORTH_WAITING * prices.of(network.choice.cost):
            return speed
        slower = schedule.fit(relaxed, prices)
        saving = price - schedule.price(prices)
        if slower.interval <= target and slower.even and saving > WORTH_WAITING * prices.of(network.choice.cost):
            return slower
        for part, depth in zip(network.parts(), depths, strict=True):
            part.depth = depth
        return speed


def _place_memories(network: Network, budget: Budget) -> None:
    """Move to block RAM the memories that save the most LUTs there, while that pays or LUTs are short."""

    def change(part: Part) -> Cost:
        assert part.memory
        return part.memory.cost(True) + part.memory.cost(False) * -1

    cost = network.cost
    movable = [part for part in network.parts() if part.memory and part.memory.registered]
    for part in sorted(movable, key=lambda part: change(part).luts / change(part).brams):
        moved = cost + change(part)
        helps = "luts" in budget.excess(cost) and moved.luts < cost.luts
        wanted = helps or budget.prices.of(moved) < budget.prices.of(cost)
        if wanted and "brams" not in budget.excess(moved):
            part.block, cost = True, moved
