"""The manual's Python examples run, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.sketch import Sketch

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", PAGES[page].read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    s = Sketch(opset=13)
    hidden = s.quant(s.Relu(s.MatMul(s.input(16, bits=3), s.weights(16, 4, bits=2))), 0.1, 2, signed=0)
    onnx.save(s.model(s.MatMul(hidden, s.weights(4, 5))), "model.onnx")
    np.save("x.npy", s.rng.normal(size=(20, 16)).astype("f4"))
    names = {}
    for example in examples(page):
        exec(compile(example, page, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []
