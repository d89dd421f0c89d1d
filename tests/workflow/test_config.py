import re
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from qnn2rtl.errors import OptionError
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.sweeps.plan import Plan
from qnn2rtl.sweeps.schema import check_repeats, schema
from qnn2rtl.sweeps.sources import PACKAGE, WORKFLOW, dependencies

ROOT = Path(__file__).parents[2]
MLP = {"recipe": "brevitas_mlp", "data": "digits"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(model=None, **top):
    return Plan({"models": {"mlp": MLP | (model or {})}, **top})


def names(planned):
    return [run.name for run in planned.runs]


def folders(planned, stage):
    return {run.steps[stage].folder for run in planned.runs}


@pytest.mark.parametrize(
    "file", [ROOT / "config.yaml", *sorted(ROOT.glob("workflow/sweeps/*.yaml"))], ids=lambda f: f.stem
)
def test_shipped_sweeps_are_valid(file):
    check_repeats(file)
    planned = Plan(yaml.safe_load(file.read_text()))
    assert len(set(names(planned))) == len(planned.runs) > 0
    assert file.stem != "paper_layers" or len(planned.runs) == 67


def test_every_option_is_a_key():
    assert set(schema()["properties"]["hardware"]["properties"]) == {field.name for field in fields(HardwareOptions)}


def test_grid_rows_and_exclusions():
    planned = plan(
        {"sweep": {"network.bits": [2, 3]}, "exclude": [{"network.bits": 2, "hardware.target": "generic"}]},
        points=[{"hardware.interval": 1, "hardware.target": "xilinx"}, {"hardware.interval": 8}],
    )
    assert names(planned) == [
        "mlp-interval1-target_xilinx-bits2",
        "mlp-interval1-target_xilinx-bits3",
        "mlp-interval8-bits3",
    ]


def test_a_model_overrides_the_top_level_and_an_axis_overrides_both():
    planned = plan(
        {"hardware": {"clock_mhz": 50, "latency": 1}, "sweep": {"hardware.latency": [2]}},
        hardware={"clock_mhz": 100, "target": "xilinx"},
    )
    assert planned.runs[0].point.settings["hardware"] == {"clock_mhz": 50, "target": "xilinx", "latency": 2}


def test_points_share_what_they_have_in_common():
    planned = plan(sweep={"training.seed": [0, 1], "hardware.target": ["generic", "xilinx"]})
    assert [len(folders(planned, stage)) for stage in ("data", "train", "lower", "generate")] == [1, 2, 2, 4]


def test_folders_do_not_depend_on_the_rest_of_the_sweep():
    alone, swept = plan({"network": {"bits": 3}}, name="other"), plan(sweep={"network.bits": [2, 3]})
    assert folders(alone, "synthesize") < folders(swept, "synthesize")
    assert re.fullmatch(r"results/stages/train/brevitas_mlp-digits-bits3-\w{8}", *folders(alone, "train"))


def test_training_axes_pass_over_a_model_file():
    Path("m.TFLite").touch()
    planned = Plan({"sweep": {"training.seed": [0, 1]}, "models": {"a": MLP, "b": {"file": "m.TFLite"}}})
    assert names(planned) == ["a-seed0", "a-seed1", "b"]


@pytest.mark.parametrize(
    ("file", "environment"),
    [("m.onnx", "compiler"), ("m.tflite", "compiler"), ("m.h5", "tensorflow"), ("m.pt2", "pytorch")],
)
def test_a_file_gets_the_environment_of_its_framework(file, environment):
    Path(file).touch()
    assert Plan({"models": {"m": {"file": file}}}).runs[0].steps["import_model"].environment == environment


def test_odd_names_give_distinct_plain_folders():
    odd = ["Net", "net", "a b", "a/b", "../$(x)'", "网络" * 90, "-"]
    planned = Plan({"models": dict.fromkeys(odd, MLP)})
    assert len({name.casefold() for name in names(planned)}) == len(odd)
    assert all(re.fullmatch(r"\w[\w.-]*", name) and len(name.encode()) < 100 for name in names(planned))


def test_an_exponent_without_a_point_is_a_number():
    planned = plan(yaml.safe_load("training: {learning_rate: 1e-3}"))
    assert planned.runs[0].point.settings["training"] == {"learning_rate": 0.001}


@pytest.mark.parametrize(
    "text",
    [
        "network.bits,hardware.target\n2,xilinx\n3,\n",
        '\ufeffMy sweep;\r\n\r\n"network.bits"; hardware.target \r\n2;xilinx\r\n;\r\n# later\r\n3;\r\n',
        "MODEL\tNetwork.Bits\thardware.target\t\nmlp\t2.0\txilinx\t\nmlp\t3\n",
    ],
)
def test_a_table_of_points(text):
    Path("points.csv").write_bytes(text.encode())
    expected = [{"network.bits": 2, "hardware.target": "xilinx"}, {"network.bits": 3}]
    assert [run.point.axes for run in plan(points="points.csv").runs] == expected


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"hardwear": {}}, "models.mlp has the unknown key 'hardwear'; did you mean 'hardware'?"),
        (
            {"hardware": {"clock-mhz": 1}},
            "models.mlp.hardware has the unknown key 'clock-mhz'; did you mean 'clock_mhz'?",
        ),
        ({"epochs": 3}, "it belongs under 'training'"),
        (
            {"hardware": {"target": "altera"}},
            "models.mlp.hardware.target is 'altera'; it must be one of generic, xilinx",
        ),
        ({"hardware": {"latency": [1, 2]}}, "to try several values, put it under sweep"),
        ({"hardware": {"interval": 0}}, "hardware.interval is 0; it must be 1 or more"),
        ({"sweep": {"target": ["xilinx"]}}, "there is no axis 'target'; did you mean 'hardware.target'?"),
        ({"sweep": {"training.seed": ["one"]}}, "models.mlp.sweep: training.seed is 'one'; it must be a whole number"),
        ({"sweep": {"training.seed": 1}}, "it must be a list"),
        ({"network": {"bitz": 3}}, "has no argument 'bitz'; did you mean 'bits'?"),
        ({"exclude": [{"network.bitz": 3}]}, "no point has 'network.bitz'"),
        ({"recipe": "brevitas_mpl"}, "did you mean 'brevitas_mlp'?"),
        ({"recipe": "mine.py:net"}, "there is no file 'mine.py'"),
        ({"file": "m.onnx"}, "exactly one of the keys recipe, file, url"),
        ({"data": "digitz"}, "there is no file or data set 'digitz'; did you mean 'digits'?"),
        ({"points": "absent.csv"}, "absent.csv: cannot be read"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(OptionError, match=re.escape(message)):
        plan(model)


def test_a_repeated_key_is_refused():
    Path("c.yaml").write_text("models:\n  a: {file: x.onnx}\n  a: {file: y.onnx}\n")
    with pytest.raises(OptionError, match="'a' stands on lines 2 and 3"):
        check_repeats(Path("c.yaml"))


def test_a_recipe_depends_on_the_modules_beside_it():
    Path("mine.py").write_text("import os\nfrom blocks import block\ndef net(data): ...\n")
    Path("blocks.py").write_text("import mine\n")
    Path("unrelated.py").touch()
    step = plan({"recipe": "mine.py:net", "framework": "brevitas"}).runs[0].steps["train"]
    assert step.files == (Path("mine.py"), Path("blocks.py"))


@pytest.mark.parametrize(
    ("stage", "needs", "ignores"),
    [
        ("train", ["training/brevitas_loop.py", "frontends/loader.py"], ["options/hardware.py", "rtl/kernel.py"]),
        ("lower", ["lowering/handlers/quantizers.py"], ["options/hardware.py", "rtl/kernel.py"]),
        ("generate", ["rtl/kernel.py", "lbir/graph.py"], ["lowering/walk.py", "reporting/table.py"]),
        ("simulate", ["simulation/driver.py"], ["training/brevitas_loop.py", "synthesis/resources.py"]),
    ],
)
def test_the_code_that_a_stage_depends_on(stage, needs, ignores):
    found = dependencies(WORKFLOW / f"scripts/{stage}.py")
    assert {PACKAGE / name for name in needs} <= found
    assert all((PACKAGE / name).exists() and PACKAGE / name not in found for name in ignores)


def test_the_tests_run_on_the_versions_that_the_rules_get():
    def pins(file):
        *conda, pip = yaml.safe_load(file.read_text())["dependencies"]
        return {*conda, *pip["pip"]}

    for file in ROOT.glob("envs/*.yaml"):
        assert pins(file) <= pins(ROOT / "envs/everything.yaml"), file.name
