"""One small sweep through Snakemake, and what each kind of change runs again."""

import copy
import json
import os
import re
import zipfile
from contextlib import contextmanager

import pytest

CONFIG = {
    "models": {
        "layer": {
            "recipe": "onnx_dense",
            "network": {"inputs": 4, "outputs": 3},
            "sweep": {"network.weight_bits": [3]},
        },
    },
}
DESIGN = "layer-weight_bits3"
FROM_GENERATE = {"generate": 1, "simulate": 1, "synthesize": 1}


@pytest.fixture(scope="module")
def first_run(project):
    project.configure(CONFIG)
    return project.run()


@pytest.fixture
def finished(project, first_run):
    project.configure(CONFIG)
    return project


@contextmanager
def edited(path, change):
    before = path.read_text()
    path.write_text(change(before))
    try:
        yield
    finally:
        path.write_text(before)


def test_the_row_holds_what_was_measured(finished, first_run):
    row, manifest = finished.rows()[DESIGN], finished.manifest(DESIGN)
    assert (row["status"], row["mismatches"], row["ties"], row["accuracy_circuit"]) == ("ok", "0", "0", "")
    assert int(row["luts"]) > 0
    assert int(row["latency_cycles"]) == manifest["latency_cycles"]
    assert {"yosys", "cocotb", "onnx", "qnn2rtl"} <= json.loads(row["versions"]).keys()
    assert "The report is results/default/report.html" in first_run
    assert len(list(finished.folder.glob("results/stages/*/*.tsv"))) >= 6


def test_jobs_share_the_machines_memory_unless_told_otherwise(finished, first_run):
    megabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 10**6
    assert re.search(rf"Provided resources: mem_mb\D+{megabytes}\b", first_run)
    assert re.search(r"Provided resources: mem_mb\D+900\b", finished.run("--resources", "mem_mb=900", "-R", "report"))


def test_snakemakes_own_report_holds_the_page_and_the_table(finished):
    finished.run("--report", "report.zip")
    with zipfile.ZipFile(finished.folder / "report.zip") as archive:
        names = [name.rpartition("/")[2] for name in archive.namelist()]
    assert (names.count("report.html"), names.count("designs.csv")) == (2, 1)


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run()


def test_a_hardware_option_trains_nothing_again(finished):
    finished.configure(CONFIG | {"hardware": {"target": "xilinx"}})
    assert finished.pending() == FROM_GENERATE


def test_a_new_value_runs_only_the_new_point_in_another_sweep_too(finished):
    config = copy.deepcopy(CONFIG)
    config["models"]["layer"]["sweep"]["network.weight_bits"] = [2, 3]
    finished.configure(config, "other.yaml")
    assert finished.pending("--configfile", "other.yaml") == {"train": 1, "cleanup": 1, "lower": 1} | FROM_GENERATE


def test_an_edit_runs_the_stages_that_use_it(finished):
    with edited(finished.folder / "workflow/qnn2rtl/rtl/kernel.py", lambda text: text + "# edited\n"):
        assert finished.pending() == FROM_GENERATE


def test_results_do_not_outlive_a_step_that_failed_before_them(finished, tmp_path):
    (lowered,) = [path for path in finished.folder.glob("results/stages/lower/*") if path.is_dir()]
    lowered.rename(tmp_path / "aside")
    try:
        assert finished.pending() == {"lower": 1} | FROM_GENERATE
    finally:
        (tmp_path / "aside").rename(lowered)


def test_a_misspelt_key_gets_one_line(finished):
    finished.configure(CONFIG | {"hardware": {"taget": "xilinx"}})
    output = finished.run(succeeds=False)
    assert "error in config.yaml: hardware has the unknown key 'taget'; did you mean 'target'?" in output
    assert "Traceback" not in output


def test_a_corrupted_design_fails_the_simulation_rule(finished):
    def invert_input(text):
        corrupted, count = re.subn(r"\((s_axis_tdata)", r"(~\1", text)
        assert count == 1
        return corrupted

    top = finished.folder / f"results/default/designs/{DESIGN}" / finished.manifest(DESIGN)["sources"][0]
    with edited(top, invert_input):
        output = finished.run("--forcerun", "simulate", succeeds=False)
    assert "Error in rule simulate" in output
    row = finished.rows()[DESIGN]
    assert (row["status"], row["mismatches"]) == ("simulate", "")
    assert "differs" in row["reason"]
    finished.run()
    assert finished.rows()[DESIGN]["status"] == "ok"


def test_a_failed_point_becomes_a_row_and_leaves_with_its_model(finished):
    (finished.folder / "damaged.onnx").write_bytes(b"not a model")
    finished.configure({"models": {"=bad": {"file": "damaged.onnx"}, **CONFIG["models"]}})
    assert "bad failed at import" in finished.run(succeeds=False)
    rows = finished.rows()
    assert [row["status"] for row in rows.values()] == ["import_model", "ok"]
    assert "damaged.onnx" in rows["bad"]["reason"]
    assert rows["bad"]["model"] == "'=bad"
    assert not any(path.is_dir() for path in finished.folder.glob("results/stages/import_model/*"))

    finished.configure(CONFIG)
    finished.run()
    assert list(finished.rows()) == [DESIGN]


def test_the_workflow_passes_its_linter(finished):
    assert "Congratulations" in finished.run("--lint")
