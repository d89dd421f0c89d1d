"""The default steps of cleanup, and the user's own."""

import numpy as np
import onnx
import onnxruntime
import pytest
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.transformation.general import ConvertSubToAdd

from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.frontends.graphs import declared_shape
from qnn2rtl.options.importing import CleanupOptions

UNTIDY = """
net (float[N,2] spare, float[N,2] x, float[2] c) => (float[N,2] y, float[N,2] inner)
<float[2] c = {1, 2}, float d = {3}> {
    [last_node] y = Relu (inner)
    dead = Mul (x, d)
    inner = Sub (x, c)
}"""
OWN = """
from qonnx.transformation.base import Transformation

class ReluToAbs(Transformation):
    def apply(self, model):
        for node in model.get_nodes_by_op_type("Relu"):
            node.op_type = "Abs"
        return model, False

class Broken(Transformation):
    def apply(self, model):
        raise KeyError("lost")
"""


def operators(model):
    return [node.op_type for node in model.graph.node]


def shapes(model):
    return {value.name: declared_shape(value) for value in (*model.graph.value_info, *model.graph.output)}


def test_names_order_and_annotations_are_kept(parse):
    wrapped = ModelWrapper(parse(UNTIDY))
    wrapped.set_tensor_datatype("x", DataType["INT4"])
    before = wrapped.model.SerializeToString()
    cleaned = clean(wrapped.model)
    assert wrapped.model.SerializeToString() == before
    assert [node.name for node in cleaned.graph.node] == ["Sub_0", "last_node"]
    assert [(value.name, declared_shape(value)) for value in cleaned.graph.input] == [("spare", [1, 2]), ("x", [1, 2])]
    assert [value.name for value in cleaned.graph.output] == ["y", "inner"]
    assert [tensor.name for tensor in cleaned.graph.initializer] == ["c"]
    assert ModelWrapper(cleaned.SerializeToString()).get_tensor_datatype("x") == DataType["INT4"]
    assert clean(cleaned) == cleaned


def test_repeated_names_become_distinct(parse):
    model = parse("net (float[1] x) => (float[1] y) { [a] p = Relu (x) [a] q = Relu (p) [a_0] y = Relu (q) }")
    assert [node.name for node in clean(model).graph.node] == ["a", "a_0_1", "a_0"]


def test_a_fixed_batch_becomes_one(parse, random):
    model = parse("""
    net (float[4,2,4] x) => (float[4,8] y)
    <int64[2] rows = {8, 4}, int64[2] flat = {4, -1}, float[8] w = {1,2,3,4,5,6,7,8}> {
        split = Reshape (x, rows)
        joined = Reshape (split, flat)
        matrix = Reshape (w, flat)
        product = MatMul (split, matrix)
        again = Reshape (product, flat)
        twice = Concat <axis = 1> (again, again)
        y = Add (joined, twice)
    }""")
    x = random.integers(9, size=(4, 2, 4)).astype(np.float32)
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    single = onnxruntime.InferenceSession(clean(model).SerializeToString())
    np.testing.assert_array_equal([single.run(None, {"x": row[None]})[0][0] for row in x], expected)


def test_shapes_pass_quantizers_and_stop_at_unknown_operators(parse):
    model = parse("""
    net (float[1,512,512,3] x, float[8,3,3,3] w) => (float[] y) <float s = {1}> {
        q = qonnx.BipolarQuant (x, s)
        c = last.Conv <kernel_shape = [3, 3], strides = [2, 2]> (q, w)
        u = other.Unknown (c)
        y = Relu (u)
    }""")
    cleaned = clean(model, CleanupOptions(skip_steps="single_batch"))
    assert operators(cleaned) == operators(model)
    assert shapes(cleaned) == {"q": [1, 512, 512, 3], "c": [1, 255, 255, 8], "y": None}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("p = Add (x, y) y = Relu (p)", "node 'Add_0' is in or behind a cycle"),
        ("y = Add (x, lost)", "node 'Add_0' reads tensor 'lost', which nothing gives"),
        ("p = Relu (x)", "the model's output is tensor 'y', which nothing gives"),
        ("y = Relu (x) y = Abs (x)", "node 'Abs_0' writes tensor 'y' a second time"),
    ],
)
def test_broken_graphs(body, message, parse):
    with pytest.raises(ModelError, match=message):
        clean(parse(f"net (float[1,2] x) => (float[1,2] y) {{ {body} }}"))


@pytest.mark.parametrize("given", [ConvertSubToAdd, ConvertSubToAdd(), "qonnx.transformation.general:ConvertSubToAdd"])
def test_a_transformation_is_added(given, parse):
    assert operators(clean(parse(UNTIDY), CleanupOptions(transform=given))) == ["Add", "Relu"]


def test_transformations_from_a_file(parse, tmp_path):
    own = tmp_path / "my steps.py"
    own.write_text(OWN)
    assert operators(clean(parse(UNTIDY), CleanupOptions(transform=f"{own}:ReluToAbs"))) == ["Sub", "Abs"]
    with pytest.raises(ModelError, match=r"the transformation Broken failed \('lost'\)"):
        clean(parse(UNTIDY), CleanupOptions(transform=f"{own}:Broken"))
    with pytest.raises(OptionError, match="has no transformation named 'Absent'"):
        clean(parse(UNTIDY), CleanupOptions(transform=f"{own}:Absent"))


def test_steps_are_replaced_or_skipped(parse):
    model = parse(UNTIDY)
    assert clean(model, CleanupOptions(skip_cleanup=True)) == model
    assert operators(clean(model, CleanupOptions(skip_steps="remove_unused"))) == ["Mul", "Sub", "Relu"]
    assert operators(clean(model, CleanupOptions(cleanup_steps=["remove_unused"]))) == ["Relu", "Sub"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip_steps": "sort"}, "--skip-steps is 'sort'; it must be one of name_nodes"),
        ({"cleanup_steps": "sort"}, "must be module:Name, file.py:Name or one of name_nodes"),
        ({"transform": "absent.module:Name"}, "No module named 'absent'"),
        ({"transform": "pathlib:Path"}, "is not a QONNX transformation"),
    ],
)
def test_wrong_steps(options, message, parse):
    with pytest.raises(OptionError, match=message):
        clean(parse(UNTIDY), CleanupOptions(**options))


def test_debug_folder(parse, tmp_path):
    options = CleanupOptions(cleanup_steps=["sort_nodes", ConvertSubToAdd], cleanup_debug=tmp_path / "steps")
    cleaned = clean(parse(UNTIDY), options)
    files = sorted((tmp_path / "steps").iterdir())
    assert [file.name for file in files] == ["00_imported.onnx", "01_sort_nodes.onnx", "02_ConvertSubToAdd.onnx"]
    assert [onnx.load(files[0]), onnx.load(files[-1])] == [parse(UNTIDY), cleaned]
