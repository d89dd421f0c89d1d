"""The table, the figures, the page in a real browser, and the notebooks."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from qnn2rtl.reporting.figures import make_figures, over_seeds, pareto_front, render, trade_off
from qnn2rtl.reporting.report import write_report
from qnn2rtl.sweeps.plan import Plan

ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests/formats/1/designs.csv"
ODD = "<script>alert(1)</script> & $x_1%"

PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const column = (index) => all("#designs tbody tr").map((row) => row.cells[index].textContent);
const visible = () => all("main, section").filter((page) => page.offsetHeight).map((page) => page.id);
const luts = all("#designs th").find((heading) => heading.textContent === "LUTs");
addEventListener("load", () => {
  const seen = {start: visible(), pictures: [...document.images].map((image) => image.naturalWidth > 0)};
  for (const order of ["up", "down"]) {
    luts.firstChild.click();
    seen[order] = column(luts.cellIndex);
  }
  document.querySelector('a[href="#design-2"]').click();
  seen.opened = visible();
  seen.scripts = document.scripts.length;
  document.title = JSON.stringify(seen);
});
</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report of four points whose records are written here. The last fails."""
    folder = tmp_path_factory.mktemp("report")
    model = {"recipe": "brevitas_mlp", "data": "digits", "sweep": {"network.bits": [2, 3, 4, 5]}}
    plan = Plan({"models": {ODD: model}, "description": ODD})
    for run, luts in zip(plan.runs, (900, 10_000, 85, None), strict=True):
        record = {"seconds": 1, "files": {}, "versions": {}, "scores": {"accuracy": 0.5 + (luts or 0) / 1e5}}
        record |= {"luts": luts and luts - 20, "memory_luts": 20, "samples": 5, "interval": 1}
        manifest = {"inputs": [], "outputs": [], "latency_cycles": 3, "interval_cycles": 1}
        for step in run.steps.values():
            (folder / step.folder).mkdir(parents=True, exist_ok=True)
            (folder / step.folder / "record.json").write_text(json.dumps(record))
            (folder / step.folder / "manifest.json").write_text(json.dumps(manifest))
    failed = plan.runs[-1].steps["synthesize"]
    (folder / failed.log).write_text(f"a warning\nerror: too large\n{ODD}\n")
    shutil.rmtree(folder / failed.folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_report(plan, {failed.folder})
    return folder / "results/default"


def test_the_table_keeps_the_columns_of_format_1(report):
    table, earlier = pd.read_csv(report / "designs.csv"), pd.read_csv(FORMAT_1)
    assert set(earlier) <= set(table)
    assert list(table.status) == ["ok", "ok", "ok", "synthesize"]
    assert table.reason[3] == f"too large {ODD}"
    assert {"accuracy_area", "accuracy_latency"} <= make_figures(earlier).keys()


def test_latex_gets_only_text(report):
    lines = (report / "designs.tex").read_text().splitlines()
    assert re.fullmatch(
        r"script\\_alert\\_1\\_script\\_x\\_1\\_-bits2 & 50.90\\% & 50.90\\% & 900 & 3 & 1 \\\\", lines[4]
    )


def test_the_page_in_a_browser(report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    page = (report / "report.html").read_text()
    assert not re.search(r"""(src|href)=["']?(https?:)?//""", page)
    (tmp_path / "page.html").write_text(page.replace("</body>", f"{PROBE}</body>"))
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--dump-dom"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    shown = subprocess.run([browser, *flags, tmp_path / "page.html"], capture_output=True, text=True, timeout=300)
    assert json.loads(html.unescape(re.search("<title>(.*)</title>", shown.stdout)[1])) == {
        "start": [""],
        "pictures": [True] * 3,
        "up": ["85", "900", "10,000", ""],
        "down": ["10,000", "900", "85", ""],
        "opened": ["design-2"],
        "scripts": 2,
    }


def test_seeds_become_one_point_and_the_front_drops_what_is_beaten():
    rows = [
        ("a", 2, 0, 10, 0.5),
        ("a", 2, 1, 30, 0.7),
        ("a", 3, 0, 40, 0.55),
        ("b", 2, 0, 50, 0.9),
        ("b", 3, 0, 50, 0.8),
    ]
    table = pd.DataFrame(rows, columns=["model", "network.bits", "training.seed", "luts", "accuracy"])
    points = over_seeds(table, ["luts", "accuracy"])
    assert list(points.loc["a", "bits 2"]) == [20, 10, 30, 0.6, 0.5, 0.7]
    assert list(pareto_front(points.luts["mean"], points.accuracy["mean"])) == [("a", "bits 2"), ("b", "bits 2")]


def test_of_labels_that_would_overlap_the_one_on_the_front_stays():
    columns = {"network.bits": [2, 3, 4], "luts": [101, 100, 900], "accuracy_circuit": [0.5, 0.5, 0.9]}
    figure = trade_off(pd.DataFrame(columns).assign(model="m", data="d"))
    assert [text.get_text() for text in figure.axes[0].texts] == ["bits 3", "bits 4"]


@pytest.mark.parametrize("kind", ["svg", "pdf"])
def test_figures_are_the_same_bytes_each_time(kind):
    first, second = (render(make_figures(pd.read_csv(FORMAT_1))["accuracy_area"], kind) for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("name", "expected"),
    [("1_tour", "no bit differs"), ("2_sweep", "LUTs, in ../results"), ("3_papers", "designs are exact")],
)
def test_notebooks_run(name, expected, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "workflow/sweeps", tmp_path / "workflow/sweeps")
    (tmp_path / "notebooks").mkdir()
    for sweep in ("default", "paper_cnn"):
        (tmp_path / "results" / sweep).mkdir(parents=True)
        shutil.copy(FORMAT_1, tmp_path / "results" / sweep / "designs.csv")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "workflow"))
    notebook = nbformat.read(ROOT / f"notebooks/{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path / "notebooks"}}).execute()
    assert expected in json.dumps([cell.get("outputs") for cell in notebook.cells])
