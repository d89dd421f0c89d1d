"""The user's samples: reading them from .npy, .npz and CSV files, and fitting them to a model's inputs."""

import math
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import DataError
from qnn2rtl.files import PathLike
from qnn2rtl.tables import NUMERIC, Table, read_table

Array = NDArray[Any]

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
SAMPLE_NAMES = ("x", "inputs", "input", "data", "features", "images", "x_train", "arr_0")
COLUMNS = "column names"
LABEL_NAMES = ("y", "label", "labels", "target", "targets", "class")


def read(path: PathLike) -> Array:
    """The one array of samples in a file. A CSV file gives (rows, columns), less any column of labels."""
    arrays = read_all(path)
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    name = _find(list(arrays), SAMPLE_NAMES)
    if name is None:
        raise DataError(f"{path}: holds the arrays {list(arrays)}; name the one with the samples 'x'")
    return arrays[name]


def read_all(path: PathLike, label: str | int | None = None) -> dict[str, Array]:
    """Every array in a file, by name. A .npy file gives "x", and a CSV file "x" and, if it has labels, "y".

    The labels are in the column `label` (a name, or an index as in Python), or else in one named as in LABEL_NAMES.
    Whole numbers come back as integers, and words as text. Under COLUMNS come the names of the columns of "x", if any.
    """
    path = Path(path)
    if path.suffix.lower() not in (".npy", ".npz", *TABLE_SUFFIXES):
        raise DataError(f"{path}: samples must be in a .npy, .npz or .csv file")
    try:
        if path.suffix.lower() in TABLE_SUFFIXES:
            return _split_labels(read_table(path), label)
        return _read_numpy(path)
    except OSError as error:
        raise DataError(f"{path}: cannot be read ({error.strerror}); check the path") from error


def for_inputs(source: Any, shapes: Mapping[str, Sequence[int]]) -> list[Array]:
    """One array of (samples, *shape) for each input; `shapes` has the inputs' names, and no batch axis.

    `source` is a file or an array, a list with one of those an input, or a .npz file or dict keyed by input name.
    """
    names, place = list(shapes), source
    if isinstance(source, list | tuple) and len(source) == 1 and _is_path(source[0]):
        source = place = source[0]
    if _is_path(source):
        stored = read_all(source) if len(names) > 1 or Path(source).suffix.lower() == ".npz" else {}
        source = stored if len(names) > 1 or names[0] in stored else [source]
    if isinstance(source, Mapping):
        keys = names if set(names) <= set(source) else [f"arr_{index}" for index in range(len(names))]
        if not set(keys) <= set(source):
            where = f"{place}: holds" if _is_path(place) else "the samples hold"
            raise DataError(f"{where} {list(source)}; give one array for each input of the model: {names}")
        source = [source[key] for key in keys]
    elif len(names) == 1 and not (isinstance(source, list | tuple) and len(source) == 1):
        source = [source]
    if not isinstance(source, list | tuple) or len(source) != len(names):
        raise DataError(f"give one file or array for each input of the model: {names}")

    arrays = []
    for name, part in zip(names, source, strict=True):
        with _naming(part if _is_path(part) else place):
            values = read(part) if _is_path(part) else part
            arrays.append(shaped(values, name, tuple(shapes[name])))
    if len({len(array) for array in arrays}) > 1:
        raise DataError(f"the inputs hold {[len(array) for array in arrays]} samples; give each the same number")
    return arrays


def shaped(values: Any, name: str, shape: tuple[int, ...]) -> Array:
    """`values` as (samples, *shape). Flat rows, axes of length 1 and a lone sample are fine; other layouts are not."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"the samples for input {name!r} differ in length; give each the shape {shape}") from error
    if array.dtype.kind not in "biuf" or array.size == 0:
        raise DataError(f"input {name!r} got no real numbers; give an array of shape {('samples', *shape)}")
    if not np.isfinite(array).all():
        raise DataError(f"input {name!r} got NaN or infinity; remove or replace those values")
    layouts = ([size for size in shape if size != 1], [math.prod(shape)])
    if not any([size for size in array.shape[skip:] if size != 1] in layouts for skip in (1, 0)):
        wanted = ", ".join(map(str, ("samples", *shape)))
        remedy = "transpose it" if sorted(array.shape[1:]) == sorted(shape) else "check for an index or label column"
        raise DataError(f"input {name!r} takes an array of shape ({wanted}), but got {array.shape}; {remedy}")
    return array.reshape(-1, *shape)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


@contextmanager
def _naming(source: Any) -> Iterator[None]:
    """Put a file's name ahead of any message that lacks it."""
    try:
        yield
    except DataError as error:
        if not _is_path(source) or str(error).startswith(str(Path(source))):
            raise
        raise DataError(f"{source}: {error}") from error


def _find(names: list[str], wanted: Sequence[str]) -> str | None:
    return next((name for usual in wanted for name in names if name.casefold() == usual.casefold()), None)


def _read_numpy(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            arrays = {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path}: not a whole NumPy file of plain arrays; save it again with numpy.save") from error
    return {name: np.asarray(array) for name, array in arrays.items()}


def _split_labels(table: Table, label: str | int | None) -> dict[str, Array]:
    columns = list(range(table.width))
    if isinstance(label, int):
        column = label % table.width if -table.width <= label < table.width else None
    else:
        # A column y beside a column x is a coordinate.
        usual = LABEL_NAMES[1:] if _find(table.names, ["x"]) else LABEL_NAMES
        name = _find(table.names, usual if label is None else [label])
        column = None if name is None else table.names.index(name)
    if column is None and label is not None:
        present = table.names or f"{table.width} columns and no header"
        raise DataError(f"{table.path}: has no column {label!r} to take labels from; it has {present}")
    if column is not None and table.width > 1:
        columns.remove(column)
    arrays: dict[str, Array] = {"x": table.numbers(columns)}
    if table.names:
        arrays[COLUMNS] = np.array(table.names)[columns]
    if column is None or table.width == 1:
        return arrays
    labels: Array = np.array(table.text(column))
    if any(map(NUMERIC.fullmatch, labels)):
        labels = table.numbers([column])[:, 0]
        labels = labels.astype(np.int64) if (labels == np.rint(labels)).all() else labels
    return arrays | {"y": labels}
