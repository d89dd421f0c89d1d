"""Finished builds, kept by the hash of all that went into them.

They lie in QNN2RTL_CACHE, by default ~/.cache/qnn2rtl. The cache only saves time: if it cannot be read or written,
the build is made again.
"""

import hashlib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from qnn2rtl.files import replacing

MAX_BYTES = 1 << 30
MAX_FILES = 400


def folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path's may raise)
    return Path(os.environ.get("QNN2RTL_CACHE") or Path(home) / "qnn2rtl") / "builds"


def key_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def holds(key: str) -> bool:
    return os.access(_entry(key), os.R_OK)


def fetch(key: str, target: Path) -> bool:
    """Copy an entry to `target`, where pruning by another process cannot reach it."""
    try:
        shutil.copy(_entry(key), target)
    except OSError:
        target.unlink(missing_ok=True)
        return False
    with suppress(OSError):
        os.utime(_entry(key))
    return True


def store(key: str, source: Path) -> None:
    """Keep a copy of `source`, and drop the entries that were used longest ago."""
    with suppress(OSError):
        with replacing(_entry(key)) as scratch:
            shutil.copy(source, scratch)
        entries = [(path.stat(), path) for path in folder().glob("[!.]*.qnn2rtl-build")]
        total = 0
        for count, (facts, path) in enumerate(sorted(entries, key=lambda entry: -entry[0].st_mtime)):
            total += facts.st_size
            if count >= MAX_FILES or (count and total > MAX_BYTES):
                path.unlink(missing_ok=True)


def _entry(key: str) -> Path:
    return folder() / f"{key}.qnn2rtl-build"
