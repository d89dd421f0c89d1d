"""The reference, the interpreter and the Verilog agree on random graphs. benchmarks/random_graphs.py runs many more."""

from dataclasses import replace

import pytest

from support.differential import check_interpreter, check_verilog, draw_design, lowered
from support.random_graphs import random_case


@pytest.mark.parametrize("seed", range(150))
def test_the_interpreter_equals_the_reference(seed):
    case = random_case(seed, samples=12)
    check_interpreter(case, lowered(case))


def test_a_tie_rounded_the_other_way_is_noticed():
    noticed = 0
    for case in filter(lambda case: case.dyadic, map(random_case, range(30))):
        graph, model = lowered(case), type(case.model).FromString(case.model.SerializeToString())
        for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
            attribute.s = {b"ROUND": b"HALF_UP", b"HALF_UP": b"ROUND"}.get(attribute.s, attribute.s)
        try:
            check_interpreter(replace(case, model=model), graph)
        except AssertionError:
            noticed += 1
    assert noticed >= 3


@pytest.mark.parametrize("seed", range(150, 162))
def test_the_verilog_equals_the_reference(seed):
    case = random_case(seed, samples=4)
    graph = lowered(case)
    check_interpreter(case, graph)
    check_verilog(case, draw_design(seed, graph))
