"""Choosing a frontend, reading ONNX files, and --input-shape."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from qonnx.core.modelwrapper import ModelWrapper

import qnn2rtl
from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.frontends import load
from qnn2rtl.frontends.graphs import declared_shape
from qnn2rtl.options.importing import ImportOptions, format_of

DENSE = """
net (float[1,2] x) => (float[1,2] y)
<float[2,2] w = {1, 2, -3, 1}, float one = {1}, float zero = {0}, float bits = {4}> {
    codes = qonnx.Quant <signed = 1, narrow = 0> (x, one, zero, bits)
    weights = qonnx.Quant <signed = 1, narrow = 0> (w, one, zero, bits)
    y = MatMul (codes, weights)
}"""
OPEN = "net (float[N,3,H,W] image, float[N,4] side) => (float[N,3,H,W] y) { y = Relu (image) }"


@pytest.fixture
def saved(parse, tmp_path):
    onnx.save(parse(DENSE), tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.ONNX", "onnx"), ("a.b.TfLite", "tflite"), ("a.H5", "keras"), ("a.pb", "tensorflow"), ("a.zip", "torchscript")],
)
def test_suffixes(name, expected):
    assert format_of(name) == expected


def test_a_named_format_overrides_the_suffix(saved):
    renamed = saved.rename(saved.with_suffix(".bin"))
    with pytest.raises(OptionError, match="its suffix names no format; give --model-format"):
        load(renamed)
    for path in (renamed, renamed.with_suffix(".json")):
        renamed.replace(path)
        assert len(load(path, ImportOptions(model_format="onnx")).graph.node) == 3


def test_objects(parse):
    assert len(load(ModelWrapper(parse(DENSE))).graph.node) == 3
    with pytest.raises(ModelError, match="a dict is not a model that can be loaded"):
        load({})
    with pytest.raises(ModelError, match=r"absent\.onnx: there is no such file"):
        load("absent.onnx")


@pytest.mark.parametrize(
    "given",
    [
        ["1,3,8,6", "1,4"],
        ["image:1x3x8x6"],
        "image: (1, 3, 8, 6)",
        [(16, 3, 8, 6), [16, 4]],
        {"image": (1, 3, 8, 6)},
        "image:?,3,8,6",
    ],
)
def test_ways_to_write_a_shape(given, parse):
    model = load(parse(OPEN), ImportOptions(input_shape=given))
    assert declared_shape(model.graph.input[0]) == [1, 3, 8, 6]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((), r"input 'image' has the open shape \?,3,\?,\?"),
        ("1,3,8,6", r"once for each input \('image', 'side'\)"),
        ("picture:1,3,8,6", "names 'picture', but the model's inputs are 'image', 'side'"),
        ("image:3,8,6", "has 3 axes, but input 'image' has 4, batch included"),
        ("image:1,3,0,6", "it must be positive sizes"),
        ("image:1,3,8.5,6", "it must be positive sizes"),
    ],
)
def test_wrong_shapes(given, message, parse):
    with pytest.raises(OptionError, match=message):
        load(parse(OPEN), ImportOptions(input_shape=given))


def test_an_overridden_shape_reaches_the_outputs(parse):
    model = parse("net (float[1,1,4] x) => (float[1,1,2] y) { y = MaxPool <kernel_shape = [2], strides = [2]> (x) }")
    lowered = qnn2rtl.load(model, input_shape=(1, 1, 6), input_type="int4")
    assert lowered.predict(np.arange(6).reshape(1, 1, 6)).tolist() == [[[1, 3, 5]]]


def test_every_truncation_is_refused(saved):
    whole = saved.read_bytes()
    for length in range(len(whole)):
        saved.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=r"net\.onnx: .*damaged"):
            load(saved)


def test_a_short_tensor_is_named(parse):
    model = parse(DENSE)
    del model.graph.initializer[0].float_data[-1]
    with pytest.raises(ModelError, match="tensor 'w' cannot be read"):
        load(model)


def test_external_data_stays_in_the_folder(parse, tmp_path):
    model, path = parse(DENSE), tmp_path / "inner" / "net.onnx"
    weights = model.graph.initializer[0]
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights), "w"))
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="net.data", size_threshold=0)
    assert qnn2rtl.load(path).predict([[1, 1]]).tolist() == [[-2, 3]]
    outside = (path.parent / "net.data").rename(tmp_path / "net.data")
    (path.parent / "link").symlink_to(outside)
    for location in ("net.data", "../net.data", str(outside), "link"):
        next(entry for entry in weights.external_data if entry.key == "location").value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(ModelError, match="its external data cannot be read"):
            load(path)


def test_frameworks_are_needed_only_for_their_own_formats(saved):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "brevitas", "tensorflow", "keras", "qkeras", "h5py", "ai_edge_litert"]))
import qnn2rtl
from qnn2rtl.errors import ToolError
print(qnn2rtl.compile(sys.argv[1]).manifest["top"])
for model_format in ("keras", "pt2"):
    try:
        qnn2rtl.load(sys.argv[1], model_format=model_format)
    except ToolError as error:
        print(error)
"""
    prefix = f"import sys; sys.path[:0] = {sys.path!r}"
    lines = subprocess.check_output([sys.executable, "-c", prefix + script, saved], text=True).splitlines()
    assert [line.split()[-1] for line in lines] == ["net", "'qnn2rtl[tensorflow]'", "'qnn2rtl[pytorch]'"]
