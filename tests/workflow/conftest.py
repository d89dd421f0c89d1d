import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


class Project:
    """A copy of the workflow, run by the real Snakemake in the tests' own environment."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("workflow", "envs"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "Snakefile", folder)

    def configure(self, config, file="config.yaml"):
        (self.folder / file).write_text(yaml.safe_dump(config, sort_keys=False))

    def run(self, *flags, succeeds=True, **variables):
        command = ["snakemake", "--cores", "1", "--keep-going", "--scheduler", "greedy", *flags]
        result = subprocess.run(
            command, cwd=self.folder, env=os.environ | variables, text=True, capture_output=True, timeout=900
        )
        output = result.stdout + result.stderr
        assert (result.returncode == 0) == succeeds, output[-4000:]
        return output

    def pending(self, *flags):
        """How many jobs of each stage a run would start."""
        counts = re.findall(r"^(\w+) +(\d+)$", self.run("--dry-run", *flags), re.MULTILINE)
        return {rule: int(count) for rule, count in counts if rule not in ("all", "report", "total")}

    def rows(self, sweep="default"):
        with (self.folder / f"results/{sweep}/designs.csv").open(newline="") as stream:
            return {row["design"]: row for row in csv.DictReader(stream)}

    def manifest(self, design, sweep="default"):
        return json.loads((self.folder / f"results/{sweep}/designs/{design}/manifest.json").read_text())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("workflow") / "a folder's name")
