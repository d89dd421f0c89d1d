"""Each framework, the user's own data and function, and quantization after training, through the whole workflow."""

import json

import numpy as np
import onnx
import pytest

from qnn2rtl import lbir

OWN_MODEL = """
from torch import nn

def line(data, width):
    return nn.Sequential(nn.Linear(data.features, width), nn.ReLU(), nn.Linear(width, data.outputs))
"""
DIGITS = {"source": "digits", "test_samples": 50}
MODELS = {
    "residual": {
        "recipe": "brevitas_residual_cnn",
        "data": DIGITS,
        "network": {"bits": 3, "channels": 2},
        "training": {"epochs": 10},
        "hardware": {"interval": 64},
    },
    "qkeras": {
        "recipe": "qkeras_mlp",
        "data": DIGITS,
        "network": {"bits": 3, "hidden": [12]},
        "training": {"epochs": 12, "pruning": 0.5},
    },
    "own": {
        "recipe": "my models.py:line",
        "framework": "brevitas",
        "data": "measured.csv",
        "network": {"width": 12},
        "training": {"batch_size": 16},
        "sweep": {"quantization.bits": [2, 8]},
    },
}


def write_measurements(project, seed):
    x = np.random.default_rng(seed).uniform(-1, 1, (300, 2))
    rows = np.column_stack([x, np.abs(x[:, 0]) + x[:, 1] / 2])
    np.savetxt(project.folder / "measured.csv", rows, delimiter=",", header="a,b,target", comments="")


@pytest.fixture(scope="module")
def rows(project):
    (project.folder / "my models.py").write_text(OWN_MODEL)
    write_measurements(project, seed=0)
    project.configure({"models": MODELS, "synthesis": {"enabled": False}})
    project.run()
    return project.rows()


@pytest.mark.parametrize("design", ["residual", "qkeras"])
def test_the_circuit_scores_as_its_framework_does(rows, design):
    row = rows[design]
    assert (row["status"], row["mismatches"], row["samples"], row["counted_by"]) == ("ok", "0", "50", "estimate")
    assert float(row["accuracy_model"]) > 0.7
    assert abs(float(row["accuracy_circuit"]) - float(row["accuracy_model"])) * 50 <= int(row["ties"]) + 1e-9


def test_the_residual_network_adds_and_concatenates(project, rows):
    graph = onnx.load(next(project.folder.glob("results/stages/cleanup/brevitas_residual*/model.onnx"))).graph
    made = {name for node in graph.node for name in node.output}
    assert {"Add", "Concat"} <= {node.op_type for node in graph.node if sum(name in made for name in node.input) == 2}


def test_pruned_weights_stay_zero(project, rows):
    graph = lbir.load(project.folder / rows["qkeras"]["folder"] / "model.lbir")
    weights = np.concatenate([node.op.weights.ravel() for node in graph.nodes if isinstance(node.op, lbir.Dense)])
    assert np.mean(weights == 0) >= 0.5


def test_quantization_reports_the_float_and_the_quantized_score(project, rows):
    coarse, fine = rows["own-bits2"], rows["own-bits8"]
    assert coarse["r2_float"] == fine["r2_float"]
    assert float(coarse["r2_circuit"]) < 0.95 < float(fine["r2_circuit"])
    assert float(fine["rmse_circuit"]) == pytest.approx(float(fine["rmse_model"]), rel=1e-3)
    assert fine["accuracy_circuit"] == ""
    assert json.loads(fine["input_hashes"]).keys() == {"measured.csv", "my models.py"}


def test_changed_data_runs_only_its_own_models_again(project, rows):
    write_measurements(project, seed=1)
    per_width = dict.fromkeys(("quantize", "lower", "generate", "simulate"), 2)
    assert project.pending() == {"data": 1, "train": 1, "cleanup": 1} | per_width
