"""From the user's files or a public set to a Dataset."""

from typing import Any

import numpy as np

from qnn2rtl import samples
from qnn2rtl.audio import recordings
from qnn2rtl.errors import DataError
from qnn2rtl.training import public_sets
from qnn2rtl.training.datasets import Array, Dataset, fitted
from qnn2rtl.training.options import PUBLIC_SETS, DataOptions

MAX_CLASSES = 10_000


def load(source: str, **options: Any) -> Dataset:
    """A data set by name or path; the options are those of a config's `data` section."""
    return prepare(DataOptions(source=source, **options))[0]


def prepare(options: DataOptions) -> tuple[Dataset, dict[str, str]]:
    """The data set, and the SHA-256 of each public file that went into it."""
    arrays, used = _read(options)
    parts = [part for part in ("train", "test") if f"x_{part}" in arrays]
    labelled = [part for part in parts if f"y_{part}" in arrays]
    for part in labelled:
        if (count := len(arrays[f"x_{part}"])) != (labels := len(arrays[f"y_{part}"])):
            raise DataError(f"{options.source}: has {count} samples and {labels} labels; give one label a sample")
    if labelled and labelled != parts:
        raise DataError(f"{options.source}: only its {labelled[0]} samples have labels; give both parts labels")
    shape = tuple(options.shape) or arrays["x_train"].shape[1:] or (1,)
    x = np.concatenate([_shaped(arrays[f"x_{part}"], shape, options) for part in parts])
    y, classes = np.zeros(len(x), np.int64), np.array([], str)
    if labelled:
        y, classes = _labels(np.concatenate([arrays[f"y_{part}"] for part in parts]), options)

    # The split has a seed of its own, so that every training seed is tested on the same samples.
    order = np.random.default_rng(0).permutation(len(x))
    in_test = order >= len(arrays["x_train"])
    if "test" not in parts:
        in_test[: max(1, round(options.test_fraction * len(x)))] = True
    train, test = order[~in_test][: options.train_samples], order[in_test][: options.test_samples]
    if options.standardize:
        reference = x[train if train.size else test].astype(np.float64)
        x = (x - reference.mean(axis=0)) / np.where(reference.std(axis=0) > 0, reference.std(axis=0), 1)
    x = (x * options.scale).astype(np.float32)
    return Dataset(x[train], x[test], y[train] if labelled else None, y[test] if labelled else None, classes), used


def _read(options: DataOptions) -> public_sets.Parts:
    sound = options.sample_rate, round(options.sample_rate * options.seconds)
    if options.source == "spoken_digits":
        return recordings.read_spoken_digits(*sound)
    if options.source in PUBLIC_SETS:
        return public_sets.read(options.source)
    if recordings.holds_recordings(options.source):
        return recordings.read(options.source, *sound, test=options.test)
    return _read_files(options), {}


def _read_files(options: DataOptions) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    columns = []
    for part, path, labels in (("train", options.source, options.labels), ("test", options.test, options.test_labels)):
        if path is None:
            continue
        stored = {name.lower(): array for name, array in samples.read_all(path, options.label_column).items()}
        if f"x_{part}" in stored:
            wanted = ("train", "test") if options.test is None else (part,)
            arrays |= {name: array for name, array in stored.items() if name[2:] in wanted}
        else:
            arrays[f"x_{part}"] = stored["x"] if "x" in stored else samples.read(path)
            arrays |= {f"y_{part}": stored[name] for name in reversed(samples.LABEL_NAMES) if name in stored}
        if labels is not None:
            arrays[f"y_{part}"] = samples.read(labels)
        if samples.COLUMNS in stored:
            columns.append([name.casefold() for name in stored[samples.COLUMNS]])
    if len(columns) == 2 and columns[0] != columns[1]:
        train, test = columns
        if sorted(train) != sorted(test) or len(set(test)) < len(test):
            odd = sorted(set(train) ^ set(test))[:5] or "repeated names"
            raise DataError(f"{options.test}: its columns differ from {options.source}'s in {odd}; name them alike")
        arrays["x_test"] = arrays["x_test"][:, [test.index(name) for name in train]]
    return arrays


def _shaped(x: Array, shape: tuple[int, ...], options: DataOptions) -> Array:
    try:
        return fitted(x, "data.shape", shape)
    except DataError as error:
        raise DataError(f"{options.source}: {error}") from error


def _labels(y: Array, options: DataOptions) -> tuple[Array, Array]:
    """Labels as a Dataset holds them, and the names of the classes."""
    y = y.reshape(len(y), -1)
    if y.dtype.kind not in "biuf":
        if options.task == "regression":
            raise DataError(f"{options.source}: its labels are words, so data.task cannot be regression")
        classes, indices = np.unique(y[:, 0].astype(str), return_inverse=True)
        return indices.astype(np.int64), classes
    if not np.isfinite(y).all():
        raise DataError(f"{options.source}: a label is NaN or infinite; remove those samples")
    one_hot = y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()
    whole = y.shape[1] == 1 and (y == np.rint(y)).all()
    if options.task == "regression" or (options.task is None and not (one_hot or whole)):
        return y.astype(np.float32), np.array([], str)
    indices = y.argmax(axis=1) if one_hot else y[:, 0].astype(np.int64)
    if not (one_hot or whole) or not 0 <= indices.min() <= indices.max() < MAX_CLASSES:
        raise DataError(f"{options.source}: classes must be words or 0, 1, 2, ...; or set data.task to regression")
    count = y.shape[1] if one_hot else int(indices.max()) + 1
    if options.task is None and count > max(10, 2 * len(np.unique(indices))):
        raise DataError(f"{options.source}: its labels may be classes or quantities; say which in data.task")
    return indices, np.arange(count).astype(str)
