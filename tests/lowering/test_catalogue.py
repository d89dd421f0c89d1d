from pathlib import Path

from qnn2rtl.lowering.catalogue import operator_table


def test_the_manual_lists_the_operators_of_the_code():
    page = (Path(__file__).parents[2] / "docs/operators.md").read_text("utf-8")
    assert page.endswith(operator_table() + "\n")
