import json
from pathlib import Path

import pytest

from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.options.hardware import HardwareOptions
from qnn2rtl.rtl.design import Design
from qnn2rtl.rtl.names import Namespace, quoted, top_name
from qnn2rtl.rtl.unrolled import build_unrolled
from rtl.graphs import CASES


@pytest.fixture(scope="module")
def designs():
    return [build_unrolled(CASES[name](), HardwareOptions()) for name in ("rearrangements", "classes")]


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_design_reads_back(designs, tmp_path):
    opened = Design.open(designs[0].write(tmp_path / "new folder" / "design"))
    assert (opened.manifest, opened.files) == (designs[0].manifest, designs[0].files)


def test_a_new_design_replaces_the_old_and_keeps_other_files(designs, tmp_path):
    designs[0].write(tmp_path / "both")
    for folder in tmp_path / "both", tmp_path / "second":
        (folder / "rtl").mkdir(parents=True, exist_ok=True)
        (folder / "rtl/mine.v").write_text("module mine; endmodule")
        designs[1].write(folder)
    assert contents(tmp_path / "both") == contents(tmp_path / "second")
    assert (tmp_path / "both/rtl/mine.v").exists()


@pytest.mark.parametrize("name", ["manifest.json", "rtl/classes.v"])
def test_a_file_that_is_not_ours_is_never_overwritten(name, designs, tmp_path):
    (tmp_path / "rtl").mkdir()
    (tmp_path / name).write_text('{"mine": 1}')
    before = contents(tmp_path)
    with pytest.raises(OptionError, match="not part of a design"):
        designs[1].write(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", [1, 5, 20])
def test_an_interrupted_write_leaves_the_earlier_design(failing, designs, tmp_path, monkeypatch):
    designs[0].write(tmp_path)
    before, replace, calls = contents(tmp_path), Path.replace, iter(range(1, 1000))

    def interrupted(source, target):
        if next(calls) == failing:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        designs[1].write(tmp_path)
    assert contents(tmp_path) == before


def test_a_manifest_cannot_reach_outside_its_folder(designs, tmp_path):
    (tmp_path / "precious").write_text("kept")
    path = designs[0].write(tmp_path / "design") / "manifest.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"files": [*manifest["files"], "../precious"]}))
    with pytest.raises(ModelError, match="outside the folder"):
        Design.open(path.parent)
    with pytest.raises(OptionError):
        designs[1].write(path.parent)
    assert (tmp_path / "precious").read_text() == "kept"


def test_identifiers_are_valid_and_distinct():
    texts = ["/fc1/Gemm", "FC1 gemm", "wire", "3x3", "слой", "层", "LUT6", "Größe"]
    expected = ["fc1_gemm", "fc1_gemm_2", "unnamed_wire", "unnamed_3x3", "unnamed", "unnamed_2", "unnamed_lut6", "groe"]
    assert list(map(Namespace().claim, texts)) == expected


@pytest.mark.parametrize(
    ("requested", "model", "name"),
    [("MyNet", "a", "MyNet"), ("my net", "a", "my_net"), (None, "x", "model_x"), ("module", "a", "model_module")],
)
def test_the_top_module_keeps_a_usable_name(requested, model, name):
    assert top_name(requested, model) == name


def test_a_comment_keeps_its_text_and_does_nothing():
    text = 'a\n"b" */ `define synopsys translate_off é\\'
    assert json.loads(quoted(text)) == text
    assert not any(active in quoted(text) for active in ("\n", "`", "*/", "synopsys", "translate_off"))
