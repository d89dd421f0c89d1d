"""The commands, as a user types them."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import qnn2rtl
from qnn2rtl.cli import main
from support.reference import evaluate
from support.sketch import Sketch


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A model with no input quantizer that ends in Softmax, with samples and its scores for them."""
    monkeypatch.chdir(tmp_path)
    s = Sketch(opset=13)
    scores = s.MatMul(s.raw(4), s.weights(4, 3), name="scores")
    onnx.save(s.model(s.Softmax(scores)), "my model.onnx")
    x = s.rng.integers(-8, 8, (12, 4)).astype("f4")
    np.savetxt("x.csv", x, delimiter=",")
    return evaluate(s.model(scores), [x])[0].astype(float)


def test_compile_simulate_synthesize_and_inspect(model, capsys):
    assert main(["compile", "my model.onnx", "-o", "out", "--input-type", "int4", "--latency", "2"]) == 0
    assert "Softmax of output 'softmax2_out' is left to the host" in capsys.readouterr().out
    assert main(["simulate", "out", "--inputs", "x.csv", "-o", "y.npy"]) == 0
    np.testing.assert_allclose(np.load("y.npy"), np.exp(model) / np.exp(model).sum(axis=1, keepdims=True), 1e-12)
    capsys.readouterr()
    assert main(["synthesize", "out", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["luts"] > 0
    assert main(["inspect", "out", "-o", "kept.lbir"]) == 0
    assert "latency 2 cycles" in capsys.readouterr().out
    assert qnn2rtl.load("kept.lbir").graph.nodes[0].name == "scores"


def test_a_stream_is_planned_where_numba_has_no_folder_for_its_cache(model):
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator", "PYTHONPATH": qnn2rtl.__path__[0] + "/.."}
    words = ["compile", "my model.onnx", "-o", "out", "--input-type", "int4", "--interval", "12"]
    subprocess.run([sys.executable, "-m", "qnn2rtl", *words], env=os.environ | nowhere, check=True)
    assert 1 < qnn2rtl.Design.open("out").manifest["interval_cycles"] <= 12


def test_the_class_alone(model):
    classes = qnn2rtl.load("my model.onnx", input_type="int4", class_only=True).predict("x.csv")
    np.testing.assert_array_equal(classes, model.argmax(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["my model.onnx"], "my model.onnx: MatMul 'scores': input 'x0' has no quantizer ahead of this"),
        (["absent.onnx"], "absent.onnx: there is no such file"),
        (["x.csv"], "x.csv: "),
        (["my model.onnx", "--input-type", "int4", "--interval", "0"], "--interval is 0; it must be 1 or more"),
    ],
)
def test_a_refusal_is_short_and_keeps_the_earlier_design(model, capsys, tmp_path, arguments, message):
    main(["compile", "my model.onnx", "-o", "out", "--input-type", "int2"])
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    capsys.readouterr()
    assert main(["compile", *arguments, "-o", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"qnn2rtl: {message}")
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_inspect_does_not_write_over_its_model(model, capsys):
    assert main(["inspect", "my model.onnx", "--input-type", "int4", "-o", "my model.onnx"]) == 1
    assert "is the model itself" in capsys.readouterr().err


def test_a_misspelt_keyword_gets_the_right_one(model):
    with pytest.raises(qnn2rtl.OptionError, match="no option 'clock_mz' here; did you mean 'clock_mhz'"):
        qnn2rtl.compile("my model.onnx", clock_mz=100)
