"""Files of each released format must open whole. Never regenerate the files in these folders."""

from pathlib import Path

import numpy as np
import pytest

import qnn2rtl
from qnn2rtl import cli, lbir

FIRST = Path(__file__).with_name("1")


@pytest.mark.parametrize("name", ["operators", "audio"])
def test_lbir_gives_the_results_of_the_model_that_it_came_from(name):
    x, *expected = np.load(FIRST / f"{name}.npz").values()
    np.testing.assert_equal(lbir.predict(qnn2rtl.load(FIRST / f"{name}.lbir").graph, [x]), expected)


def test_a_design_simulates():
    result = qnn2rtl.simulate(FIRST / "design", samples=8)
    assert (result.samples, result.interval) == (8, 4)


def test_a_manifest_shows_its_plan(capsys):
    assert cli.main(["inspect", str(FIRST / "design")]) == 0
    assert "bottleneck" in capsys.readouterr().out
