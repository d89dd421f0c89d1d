"""Snakemake's locks are files, so they outlive a run that was killed, and stop the next one."""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path


def drop_stale_locks(state: Path = Path(".snakemake")) -> None:
    """Mark this process as a live run until it ends. If there is no other, Snakemake's locks are stale."""
    # The lock is refused if another run lives, or if the file system has none to give.
    with suppress(OSError):
        state.mkdir(exist_ok=True)
        marker = os.open(state / "live", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(state / "locks", ignore_errors=True)
        finally:
            fcntl.flock(marker, fcntl.LOCK_SH)
