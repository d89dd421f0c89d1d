"""Fingerprints of the code and the files that a job depends on, so that an edit reruns just what it touches."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
WORKFLOW = PACKAGE.parent

BY_FILE = ("options.", "sweeps.", "training.")
"""Modules that count one by one. Other packages count whole, as they may load modules and data files by name."""

IMPORT = re.compile(r"^ *(?:from qnn2rtl([\w.]*) import (\([^)]*\)|.*)|import qnn2rtl([\w.]+))", re.MULTILINE)
LARGE_FILE = 1 << 28


@cache
def code_hash(*roots: Path) -> str:
    """A hash of some Python files and of all that they import from this package, directly or not."""
    return hashlib.sha256("".join(sorted(map(file_hash, dependencies(*roots)))).encode()).hexdigest()[:16]


def dependencies(*roots: Path) -> set[Path]:
    found, pending = set(), list(roots)
    while pending:
        path = pending.pop()
        if path not in found:
            found.add(path)
            pending += _imported(path) if path.suffix == ".py" else ()
    return found


@cache
def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(path: Path) -> str:
    """A file's SHA-256, or its size and time if hashing it would slow every start."""
    status = path.stat()
    return file_hash(path) if status.st_size < LARGE_FILE else f"{status.st_size} bytes at {status.st_mtime_ns}"


@cache
def _imported(path: Path) -> list[Path]:
    files = []
    for package, names, module in IMPORT.findall(path.read_text("utf-8")):
        for name in re.findall(r"\w+", names) or [""]:
            dotted = f"{package or module}.{name}".lstrip(".")
            files += _unit(*dotted.split(".")[: 2 if dotted.startswith(BY_FILE) else 1])
    return files


@cache
def _unit(*parts: str) -> list[Path]:
    """The files of a module or a package; none if the name is an attribute."""
    path = PACKAGE.joinpath(*parts)
    files = path.rglob("*") if path.is_dir() else [path.with_suffix(".py")]
    return [file for file in files if file.is_file() and not re.search(r"^\.|[~#]$|\.(pyc|nb[ic])$", file.name)]
