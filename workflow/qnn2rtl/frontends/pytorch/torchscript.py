"""Reads a TorchScript file, and refuses the pickled checkpoints that share its suffixes."""

import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

from qnn2rtl.errors import ModelError
from qnn2rtl.frontends.refusals import refusing

REMEDY = "save the model with torch.export.save or torch.jit.save, or pass the module itself to qnn2rtl.load"
PICKLE_START = b"\x80"


def read(path: Path) -> Any:
    with refusing("it is not a TorchScript file", REMEDY):
        with path.open("rb") as stream:
            is_bare_pickle = stream.read(1) == PICKLE_START
        names = set() if is_bare_pickle else _member_names(path)
        if "archive_format" in names:
            raise ModelError("it is a torch.export program, not TorchScript; give --model-format pt2")
        if is_bare_pickle or ("data.pkl" in names and "constants.pkl" not in names):
            raise ModelError(f"it is a pickled checkpoint, and loading one can run any code; {REMEDY}")
        import torch

        return torch.jit.load(path, map_location="cpu")


def _member_names(path: Path) -> set[str]:
    with zipfile.ZipFile(path) as archive:
        return {PurePosixPath(name).name for name in archive.namelist()}
