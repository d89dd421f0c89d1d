"""The workflow outside its checkout: from the wheel, as a module, and through Snakemake's cache."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from qnn2rtl import cli

ROOT = Path(__file__).parents[2]
LAYER = {"layer": {"recipe": "onnx_max_pool", "network": {"size": 3, "channels": 1}}}


def test_init_and_run_from_the_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    folder = tmp_path / "my $weep's folder"

    def qnn2rtl(*words, cwd=folder):
        command = [sys.executable, "-c", "import sys, qnn2rtl.cli; sys.exit(qnn2rtl.cli.main())", *words]
        variables = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
        return subprocess.run(command, cwd=cwd, env=variables, text=True, capture_output=True, check=True).stdout

    qnn2rtl("init", folder, cwd=tmp_path)
    (folder / "config.yaml").rename(folder / "first try.yaml")
    planned = qnn2rtl("run", "first try.yaml", "--", "--dry-run")
    assert "results/first try/report.html" in planned


def test_init_keeps_an_existing_config(tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("mine")
    assert cli.main(["init", str(tmp_path)]) == 1
    assert "exists; edit it" in capsys.readouterr().err
    assert (tmp_path / "config.yaml").read_text() == "mine"


@pytest.fixture(scope="module")
def as_module(project, tmp_path_factory):
    """Run a workflow that imports this one, with the cache on."""
    (project.folder / "outer.smk").write_text(
        f'module inner:\n    snakefile: "Snakefile"\n    config: {{"name": "mine", "models": {LAYER}}}\n\n'
        "use rule * from inner as inner_*\n"
    )
    cache = str(tmp_path_factory.mktemp("cache"))
    return lambda: project.run("inner_all", "--snakefile", "outer.smk", "--cache", SNAKEMAKE_OUTPUT_CACHE=cache)


def test_as_a_module_and_then_from_the_cache(project, as_module):
    as_module()
    first = project.rows("mine")
    assert first["layer"]["status"] == "ok"
    shutil.rmtree(project.folder / "results")
    as_module()
    assert project.rows("mine") == first
    records = project.folder.glob("results/stages/*/*/record.json")
    assert [record.is_symlink() for record in records] == [True] * 6
