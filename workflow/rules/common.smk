# Reads the config into a plan, and looks up each job's step in it.

import json
import os
import sys
from pathlib import Path

import psutil

WORKFLOW = Path(str(workflow.current_basedir)).resolve().parent
sys.path.insert(0, str(WORKFLOW))

from qnn2rtl.errors import Qnn2RtlError
from qnn2rtl.sweeps.locks import drop_stale_locks
from qnn2rtl.sweeps.plan import STORE, Plan
from qnn2rtl.sweeps.schema import check_repeats
from qnn2rtl.sweeps.sources import code_hash

# Rules find their scripts by this variable. As a parameter, the path would rerun everything when the folder moved.
os.environ["QNN2RTL_WORKFLOW"] = str(WORKFLOW)


envvars:
    "QNN2RTL_WORKFLOW",


CACHING = workflow.workflow_settings.cache is not None


wildcard_constraints:
    key=r"[^/]+-[0-9a-f]{8}",


def read_plan():
    files = [Path(file) for file in workflow.configfiles]
    try:
        for file in files:
            check_repeats(file)
        name = files[0].stem if files and files[0].stem != "config" else "default"
        return Plan({"name": name} | config)
    except Qnn2RtlError as error:
        sys.exit(f"error in {files[0] if files else 'the config'}: {error}")


PLAN = read_plan()

if workflow.is_main_process and workflow.modifier.is_main_snakefile():
    drop_stale_locks()
    # Without a cluster's --jobs, the jobs share this machine, and a few large designs at once would exhaust it.
    if workflow.resource_settings.nodes is None and not any(
        name.startswith("mem") for name in workflow.global_resources
    ):
        workflow.register_resource("mem_mb", psutil.virtual_memory().total // 10**6)


def folder(stage):
    return directory(f"{STORE}/{stage}/{{key}}")


def log_file(stage):
    return f"{STORE}/{stage}/{{key}}.log"


def benchmark_file(stage):
    return f"{STORE}/{stage}/{{key}}.tsv"


def drop_benchmarks_of_cached_rules():
    """Snakemake allows a rule a benchmark or a place in its cache, but not both."""
    for declared in workflow.rules:
        if declared.cache and declared.cache.output:
            declared._benchmark = None


def inputs(stage):
    def lookup(wildcards):
        step = PLAN.steps[stage, wildcards.key]
        return [*(earlier.folder for earlier in step.inputs.values()), *map(str, step.files)]

    return lookup


def task(stage):
    return lambda wildcards: PLAN.steps[stage, wildcards.key].task()


def framework_environment(stage):
    return lambda wildcards: f"../../envs/{PLAN.steps[stage, wildcards.key].environment}.yaml"


def growing(base, per_mb):
    """A resource that grows with the size of a job's inputs, and doubles on each retry."""

    def amount(wildcards, input, attempt):
        paths = [Path(str(path)) for path in input]
        files = [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()]
        return int((base + per_mb * sum(file.stat().st_size for file in files) / 1e6) * 2 ** (attempt - 1))

    return amount


def report_task(unfinished=()):
    code = code_hash(WORKFLOW / "scripts/report.py")
    names = [[run.name, run.steps["simulate"].key] for run in PLAN.runs]
    return json.dumps({"config": PLAN.config, "code": code, "designs": names, "unfinished": list(unfinished)})


def report_after_failure():
    """Snakemake skips the report when a point fails, so write it here, with the reason in that point's row."""
    jobs = list(workflow.dag.needrun_jobs())
    job = next((job for job in jobs if job.rule.name == "report"), None)
    unfinished = [str(path) for job in jobs if job.rule.name != "report" for path in job.output]
    if job and unfinished:
        Path(job.output.complete).unlink(missing_ok=True)
        environment = workflow.deployment_settings.deployment_method and job.conda_env
        given = report_task(unfinished)
        shell('python "$QNN2RTL_WORKFLOW" report <<< {given:q}', conda_env=environment.address if environment else None)
