"""A compiled design, in memory and as a folder."""

import json
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from qnn2rtl import lbir
from qnn2rtl.errors import ModelError, OptionError
from qnn2rtl.files import PathLike
from qnn2rtl.rtl.manifest import FORMAT

MANIFEST = "manifest.json"
MODEL = "model.lbir"


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """Verilog, its manifest, and the graph that it computes. `files` maps names such as "rtl/top.v" to text."""

    graph: lbir.Graph
    manifest: dict[str, Any]
    files: dict[str, str]

    def __repr__(self) -> str:
        facts = "top", "target", "interface", "latency_cycles", "interval_cycles"
        return f"Design({', '.join(f'{fact}={self.manifest[fact]!r}' for fact in facts)})"

    def write(self, folder: PathLike) -> Path:
        """Write the design in place of any earlier one. Other files stay, and a failure changes nothing."""
        from qnn2rtl.handover import handover_files  # it needs this module

        target, files = Path(folder), self.files | handover_files(self)
        contents = {name: text.encode() for name, text in files.items()}
        contents[MODEL] = lbir.to_bytes(self.graph)
        contents[MANIFEST] = (json.dumps(self.manifest | {"files": list(files)}, indent=1) + "\n").encode()
        try:
            earlier = _written_earlier(target)
            for name, content in contents.items():
                path = target / name
                if name not in earlier and path.exists() and (path.is_dir() or path.read_bytes() != content):
                    raise OptionError(f"{path} exists and is not part of a design; move it, or choose another folder")
            _swap(target, earlier, contents)
        except OSError as error:
            raise OptionError(f"{target}: cannot be written ({error.strerror}); choose another folder") from error
        return target

    @classmethod
    def open(cls, folder: PathLike) -> "Design":
        """Read a folder that `write` made, with any later edits to its Verilog."""
        source = Path(folder)
        try:
            manifest = json.loads((source / MANIFEST).read_bytes())
            if manifest["format"] != FORMAT:
                raise ModelError(f"{source}: design format {manifest['format']}, not {FORMAT}; upgrade qnn2rtl")
            names = _listed(manifest)
            manifest.pop("files", None)
            files = {name: (source / name).read_text("utf-8") for name in names if name.startswith("rtl/")}
        except OSError as error:
            message = f"{error.filename}: cannot be read ({error.strerror}); name a folder made by `qnn2rtl compile`"
            raise ModelError(message) from error
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{source}: not a whole design ({error}); compile the model again") from error
        return cls(lbir.load(source / MODEL), manifest, files)


def _listed(manifest: dict[str, Any]) -> list[str]:
    names = list(dict.fromkeys([*manifest.get("files", ()), *manifest["sources"]]))
    for name in names:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name!r} lies outside the folder")
    return names


def _written_earlier(folder: Path) -> list[str]:
    """The files of the design that is in `folder`, manifest first; none if the manifest there is not ours."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        names = [MANIFEST, MODEL, *(name for name in _listed(manifest) if name in manifest["files"])]
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return []
    return [name for name in names if (folder / name).is_file()]


def _swap(folder: Path, earlier: list[str], contents: dict[str, bytes]) -> None:
    """Write aside, then rename. The manifest leaves first and comes last, so it never describes a mixture."""
    created = {path for name in contents for path in (folder / name).parents if not path.exists()}
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".writing-", dir=folder))
    moves = [(folder / name, scratch / f"old{index}") for index, name in enumerate(earlier)]
    done = []
    try:
        for index, (name, content) in enumerate(contents.items()):
            if name in earlier or not (folder / name).exists():
                (scratch / f"new{index}").write_bytes(content)
                moves.append((scratch / f"new{index}", folder / name))
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        shutil.rmtree(scratch)
        _remove_empty(created)
        raise
    shutil.rmtree(scratch)
    _remove_empty({(folder / name).parent for name in earlier})


def _remove_empty(folders: set[Path]) -> None:
    for path in sorted(folders, reverse=True):
        with suppress(OSError):
            path.rmdir()
