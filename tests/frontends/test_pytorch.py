"""Brevitas and PyTorch modules, TorchScript files and .pt2 programs."""

import json
import pickle
import zipfile
from pathlib import Path

import brevitas.nn as qnn
import numpy as np
import pytest
import torch
from brevitas import quant
from brevitas.export import export_onnx_qcdq
from torch import nn

import qnn2rtl
from qnn2rtl.errors import ModelError, OptionError, VerificationError
from qnn2rtl.frontends import load, ties
from qnn2rtl.options.importing import ImportOptions

SHAPE = (2, 6, 6)
SHAPED = ImportOptions(input_shape=(1, *SHAPE))


def first(bits=4):
    return qnn.QuantIdentity(bit_width=bits, return_quant_tensor=True)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.shared = first()
        self.conv = qnn.QuantConv2d(2, 2, 3, padding=1, weight_bit_width=3, weight_scaling_per_output_channel=True)
        self.pool = qnn.TruncAvgPool2d(2, bit_width=4)

    def forward(self, image):
        x = self.shared(image)
        return self.pool(x + self.shared(self.conv(x)))


BREVITAS = {
    "cnn": lambda: nn.Sequential(
        first(),
        qnn.QuantConv2d(2, 4, 3, weight_bit_width=3, bias_quant=quant.Int16Bias),
        nn.BatchNorm2d(4),
        qnn.QuantReLU(bit_width=3),
        nn.MaxPool2d(2),
        nn.Flatten(),
        qnn.QuantLinear(16, 3, weight_bit_width=4),
    ),
    "binary": lambda: nn.Sequential(
        nn.Flatten(),
        qnn.QuantIdentity(act_quant=quant.SignedBinaryActPerTensorConst),
        qnn.QuantLinear(72, 16, bias=False, weight_quant=quant.SignedBinaryWeightPerTensorConst),
        qnn.QuantIdentity(act_quant=quant.SignedBinaryActPerTensorConst, return_quant_tensor=True),
    ),
    "zero points": lambda: nn.Sequential(
        qnn.QuantIdentity(act_quant=quant.ShiftedUint8ActPerTensorFloat),
        qnn.QuantConv2d(2, 2, 3, padding=1, weight_quant=quant.ShiftedUint8WeightPerTensorFloat),
        qnn.QuantTanh(bit_width=5),
    ),
    "residual": Residual,
    "unsigned single bits": lambda: nn.Sequential(first(), qnn.QuantConv2d(2, 2, 3), qnn.QuantReLU(bit_width=1)),
    "weights rounded up": lambda: nn.Sequential(
        first(), qnn.QuantConv2d(2, 2, 3, weight_bit_width=3, weight_float_to_int_impl_type="CEIL")
    ),
    "bounded accumulators": lambda: nn.Sequential(
        first(),
        qnn.QuantConv2d(2, 2, 3, weight_quant=quant.Int8AccumulatorAwareWeightQuant, weight_accumulator_bit_width=10),
    ),
}


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.AvgPool2d(2))
        self.head = nn.Linear(12, 4)

    def forward(self, image, bias):
        features = self.body(image)
        return self.head(features.view(features.size(0), -1)) + bias, features


class Marker:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def images(random):
    torch.manual_seed(0)
    return random.normal(size=(32, *SHAPE)).astype(np.float32)


@pytest.mark.parametrize("name", BREVITAS)
def test_brevitas(name, images):
    module = BREVITAS[name]()
    module(torch.tensor(images))  # to gather the scales
    modes = {part: part.training for part in module.modules()}
    exported = load(module, samples=images)
    assert modes == {part: part.training for part in modes}
    assert [value.name for value in exported.graph.output] == ["output"]
    exact = qnn2rtl.load(exported).predict(images)
    comparison = ties.compare(exported, images, [exact])
    assert not comparison.wrong.any()
    result = module.eval()(torch.tensor(images))
    expected = getattr(result, "value", result).detach().numpy()
    agreeing = np.isclose(exact, expected, rtol=0, atol=1e-5).reshape(len(images), -1).all(axis=1)
    assert name == "binary" or agreeing.sum() >= 31  # Its sums are often 0, where float32 picks either side.


def test_other_exports_before_and_after(images):
    module, example = BREVITAS["weights rounded up"](), torch.tensor(images)
    module(example)
    before = export_onnx_qcdq(module[:1], example, dynamo=False)
    assert [node.op_type for node in load(module, samples=images).graph.node] == ["Quant", "Quant", "Conv"]
    assert export_onnx_qcdq(module[:1], example, dynamo=False) == before


def test_a_module_needs_a_shape():
    with pytest.raises(OptionError, match="input 'image' has no shape; give it with --input-shape"):
        load(Residual())
    with pytest.raises(ModelError, match=r"it cannot be run .* check --input-shape"):
        load(Residual(), ImportOptions(input_shape="1,3,6,6"))


def test_control_flow_that_tracing_loses_fails_the_check(images):
    class Branching(nn.Module):
        def forward(self, x):
            return x * 2 if x.sum() > 0 else x * 3

    with pytest.raises(VerificationError, match="the export differs from PyTorch"):
        load(Branching(), samples=images)


def test_a_wrong_brevitas_export_fails_the_check(images):
    module = BREVITAS["cnn"]()
    module(torch.tensor(images))
    module[2].register_forward_hook(lambda _module, _x, y: y if torch.jit.is_tracing() else y + 0.02)
    with pytest.raises(VerificationError, match="the export differs from Brevitas"):
        load(module, samples=images)


def test_an_unused_input_stays():
    class Ignoring(nn.Module):
        def forward(self, spare, x):
            return x * 2

    exported = load(Ignoring(), ImportOptions(input_shape=["1,2", "1,3"]))
    assert [value.name for value in exported.graph.input] == ["spare", "x"]


@pytest.mark.parametrize("name", ["traced.pt", "scripted.PTH", "fixed.pt2", "dynamic.pt2"])
def test_file(name, images, tmp_path, outputs_of):
    module, path = Branches().eval(), tmp_path / name
    inputs = [images, images[:, 0, 0, :4]]
    example = tuple(torch.tensor(x[:3]) for x in inputs)
    if name.endswith("pt2"):
        batch = {0: torch.export.Dim("batch")}
        dynamic = (batch, batch) if name == "dynamic.pt2" else None
        torch.export.save(torch.export.export(module, example, dynamic_shapes=dynamic), path)
    else:
        torch.jit.save(torch.jit.trace(module, example) if name == "traced.pt" else torch.jit.script(module), path)
    exported = load(path, ImportOptions(input_shape=() if name.endswith("pt2") else ["bias:1,4", "image:1,2,6,6"]))
    assert [value.name for value in exported.graph.input] == ["image", "bias"]
    expected = np.hstack([y.detach().flatten(1) for y in module(*map(torch.tensor, inputs))])
    np.testing.assert_allclose(outputs_of(exported, inputs), expected, rtol=1e-5, atol=1e-5)
    assert len(qnn2rtl.load(exported, calibration=inputs).predict(*inputs)) == 2


def test_fake_quantization_in_torchscript(images, tmp_path):
    class Faked(nn.Module):
        def forward(self, x):
            return torch.fake_quantize_per_tensor_affine(x, 0.02, 3, -128, 127).amax(1)

    torch.jit.save(torch.jit.script(Faked()), tmp_path / "net.zip")
    got = qnn2rtl.load(tmp_path / "net.zip", samples=images).predict(images)
    np.testing.assert_array_equal(np.rint(got / 0.02), np.rint(Faked()(torch.tensor(images)).numpy() / 0.02))


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoint_is_refused_unread(zipped, tmp_path):
    torch.save(Marker(tmp_path / "ran"), tmp_path / "net.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ModelError, match=r"net\.pth: it is a pickled checkpoint"):
        load(tmp_path / "net.pth", SHAPED)
    with pytest.raises(ModelError, match=r"no exported program|not a \.pt2 file"):
        load(tmp_path / "net.pth", ImportOptions(model_format="pt2"))
    assert not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The members of a .pt2 archive."""
    path = tmp_path_factory.mktemp("program") / "net.pt2"
    torch.export.save(torch.export.export(nn.Linear(2, 2), (torch.ones(1, 2),)), path)
    with zipfile.ZipFile(path) as archive:
        return {name.removeprefix("net/"): archive.read(name) for name in archive.namelist()}


def write_program(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"net/{name}", content)
    return path


def test_sample_inputs_and_guards_of_a_program_are_not_run(program, tmp_path):
    graph = json.loads(program["models/model.json"]) | {"guards_code": [f"open({str(tmp_path / 'ran')!r}, 'w')"]}
    changed = {
        "data/sample_inputs/model.pt": pickle.dumps(Marker(tmp_path / "ran")),
        "models/model.json": json.dumps(graph),
    }
    assert load(write_program(tmp_path / "net.pt2", program | changed)).graph.node[0].op_type == "Gemm"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        ("data/weights/model_weights_config.json", '"use_pickle": false', '"use_pickle": true', "pickled object"),
        ("models/model.json", "torch.ops.aten.linear.default", "torch.load", "its target 'torch.load'"),
        ("models/model.json", '{"as_int": 2}', '{"as_expr": {"expr_str": "print(1)"}}', "its expr_str 'print"),
        ("models/model.json", '"p_weight"', '"print(1)"', "its name 'print"),
        ("models/model.json", "builtins.dict", "collections.defaultdict", "its in_spec"),
    ],
)
def test_a_program_with_python_in_it_is_refused(member, old, new, message, program, tmp_path):
    changed = program | {member: program[member].decode().replace(old, new)}
    with pytest.raises(ModelError, match=message):
        load(write_program(tmp_path / "net.pt2", changed))


def test_a_program_under_another_suffix(program, tmp_path):
    with pytest.raises(ModelError, match="give --model-format pt2"):
        load(write_program(tmp_path / "net.pt", program))
