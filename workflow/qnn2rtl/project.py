"""Sweeps outside a checkout, on the workflow that is packed into the wheel."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from qnn2rtl.errors import OptionError
from qnn2rtl.files import PathLike, replacing
from qnn2rtl.tools import find_tool

PACKAGE = Path(__file__).resolve().parent
PACKED = PACKAGE / "_checkout"
CHECKOUT = PACKED if PACKED.is_dir() else PACKAGE.parents[1]
PARTS = ("Makefile", "Snakefile", "envs", "profiles", "workflow")


def init(folder: PathLike | None = None) -> None:
    """Write the default sweep's config, to be edited."""
    target = Path(folder or ".", "config.yaml")
    if target.exists():
        raise OptionError(f"{target} exists; edit it, or name another folder")
    with replacing(target) as scratch:
        shutil.copyfile(CHECKOUT / "config.yaml", scratch)
    print(f"{target}: edit it, then type `qnn2rtl run` in its folder")


def run(sweep: str | None = None, cores: int | None = None, flags: Sequence[str] = ()) -> int:
    """Run a sweep in the working folder, as `make` does in a checkout. Give the exit status."""
    config = Path("config.yaml" if sweep in (None, "default") else str(sweep))
    shipped = {path.stem: path for path in sorted(CHECKOUT.glob("workflow/sweeps/*.yaml"))}
    config = config if config.is_file() else shipped.get(str(sweep), config)
    if not config.is_file():
        raise OptionError(f"{config}: no such file; run `qnn2rtl init`, or name a file or one of {', '.join(shipped)}")
    root = _unpack()
    flags = [str(root / flag) if flag == "profiles/slurm" and not Path(flag).exists() else flag for flag in flags]
    variables = {"FLAGS": shlex.join([*flags, "--configfile", str(config)]).replace("$", "$$"), "CORES": cores}
    assignments = [f"{name}={value}" for name, value in variables.items() if value]
    return subprocess.call([find_tool("make"), "--file", root / "Makefile", *assignments])


def _unpack() -> Path:
    """Lay the workflow out as in a checkout, so that the rules see this package and no other installed one."""
    tops = {part: CHECKOUT / part for part in PARTS} | {"workflow/qnn2rtl": PACKAGE}
    files = {
        Path(part, file.relative_to(top)): file.read_bytes()
        for part, top in tops.items()
        for file in sorted([top, *top.rglob("*")])
        if file.is_file() and not {"__pycache__", PACKED.name} & set(file.relative_to(top).parts)
    }
    digest = hashlib.sha256(b"".join(os.fsencode(name) + content for name, content in files.items()))
    root = Path(".snakemake", f"qnn2rtl-{digest.hexdigest()[:12]}")
    if not root.exists():
        root.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            for name, content in files.items():
                (path := Path(scratch, root.name, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            Path(scratch, root.name).rename(root)
    return root
