"""Labelled recordings, from a folder or an archive of sound files."""

import hashlib
import io
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qnn2rtl.errors import DataError, ToolError
from qnn2rtl.progress import progress
from qnn2rtl.sweeps.downloads import LOCAL_FOLDER, download

Files = dict[PurePosixPath, bytes]
Parts = tuple[dict[str, NDArray[Any]], dict[str, str]]
"""x_train and y_train, with x_test and y_test if there are test recordings; and a SHA-256 of all that was read."""

SOUNDS = (".wav", ".flac")
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")

FSDD_COMMIT = "26eb9aaf76e81b692f806f9140c2d2777410d7a1"
FSDD_URL = f"https://github.com/Jakobovski/free-spoken-digit-dataset/archive/{FSDD_COMMIT}.tar.gz"
FSDD_ARCHIVE = re.compile(rf"fsdd|free.spoken.digit|{FSDD_COMMIT}", re.IGNORECASE)
FSDD_FILE = re.compile(r"(\d)_(?:george|jackson|lucas|nicolas|theo|yweweler)_(\d+)\.wav")
FSDD_TEST_TAKES = 5


def holds_recordings(source: str) -> bool:
    return Path(source).is_dir() or source.lower().endswith(ARCHIVES)


def decode(content: bytes, name: object, rate: int, length: int) -> NDArray[np.float32]:
    """One channel of `length` samples at `rate`: a short sound is centred, and a long one cut to its loudest part."""
    try:
        import soundfile
        import soxr
    except ImportError as error:
        raise ToolError("reading sound needs soundfile and soxr; install qnn2rtl[audio]") from error
    try:
        channels, own_rate = soundfile.read(io.BytesIO(content), always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DataError(f"{name}: not a sound file ({error.error_string}); save it as WAV, or remove it") from error
    if not channels.size or not np.isfinite(channels).all() or np.abs(channels).max() > 2:
        raise DataError(f"{name}: it is empty, or its samples are not from -1 to 1; save it again, or remove it")
    sound = channels.mean(axis=1) if own_rate == rate else soxr.resample(channels.mean(axis=1), own_rate, rate)
    if (spare := length - len(sound)) < 0:
        energy = np.r_[0, np.cumsum(sound**2)]
        sound = sound[np.argmax(energy[length:] - energy[:-length]) :][:length]
    else:
        sound = np.pad(sound, (spare // 2, spare - spare // 2))
    return sound[None].clip(-1, 1).astype(np.float32)


def read(source: str, rate: int, length: int, test: str | None = None) -> Parts:
    """The recordings of `source`. If `test` names others, those are the test set."""
    arrays, used = _read_labelled(source, rate, length)
    if test is None:
        return arrays, used
    tested, more = _read_labelled(test, rate, length)
    parts = {f"{axis}_test": tested.get(f"{axis}_test", tested[f"{axis}_train"]) for axis in "xy"}
    return arrays | parts, used | more


def _read_labelled(source: str, rate: int, length: int) -> Parts:
    """A recording's label is its folder if there are several, and else its name up to the first _, - or space.

    Recordings below a folder named `test` are the test set, and a folder named `train` gives no label either.
    """
    files = _sound_files(Path(source))
    if not files:
        raise DataError(f"{source}: holds no {' or '.join(SOUNDS)} files; check the path")
    folders = {path: [part for part in path.parts[:-1] if part.lower() not in ("train", "test")] for path in files}
    by_folder = len({tuple(parts[-1:]) for parts in folders.values()}) > 1

    def label(path: PurePosixPath) -> str:
        if not by_folder:
            return re.split(r"[-_ ]", path.stem)[0]
        if not folders[path]:
            raise DataError(f"{source}/{path}: it has no label, as it is in no folder; move it to its word's folder")
        return folders[path][-1]

    if not 1 < len(set(map(label, files))) < len(files):
        raise DataError(f"{source}: its labels are not clear; use a folder for each word, or names like yes_01.wav")
    return _parts(source, files, label, lambda path: "test" in map(str.lower, path.parts[:-1]), rate, length)


def read_spoken_digits(rate: int, length: int) -> Parts:
    """The Free Spoken Digit Dataset (Zohar Jackson and contributors, CC BY-SA 4.0), or as much of it as is at hand."""
    files: Files = {}
    for folder, _, names in os.walk(Path(os.environ[LOCAL_FOLDER]).expanduser()) if os.getenv(LOCAL_FOLDER) else ():
        for path in (Path(folder, name) for name in sorted(names)):
            if FSDD_FILE.fullmatch(path.name):
                files[PurePosixPath(path.name)] = path.read_bytes()
            elif FSDD_ARCHIVE.search(path.name) and path.name.lower().endswith(ARCHIVES):
                files |= _spoken_digits(path)
    if not files:
        with tempfile.TemporaryDirectory() as scratch:
            download(FSDD_URL, archive := Path(scratch, "fsdd.tar.gz"))
            files = _spoken_digits(archive)

    def in_test(path: PurePosixPath) -> bool:
        return int(path.stem.rpartition("_")[2]) < FSDD_TEST_TAKES

    return _parts("spoken_digits", files, lambda path: path.name[0], in_test, rate, length)


def _spoken_digits(archive: Path) -> Files:
    found = _sound_files(archive).items()
    return {PurePosixPath(path.name): content for path, content in found if FSDD_FILE.fullmatch(path.name)}


def _parts(
    source: str,
    files: Files,
    label: Callable[[PurePosixPath], str],
    in_test: Callable[[PurePosixPath], bool],
    rate: int,
    length: int,
) -> Parts:
    paths, digest = sorted(files), hashlib.sha256()
    for path in paths:
        digest.update(os.fsencode(path) + hashlib.sha256(files[path]).digest())
    x = np.stack([decode(files[path], f"{source}/{path}", rate, length) for path in progress(paths, "Reading sounds")])
    y, tested = np.array([label(path) for path in paths]), np.array([in_test(path) for path in paths])
    arrays = {"x_train": x, "y_train": y}
    if tested.any() and not tested.all():
        arrays = {"x_train": x[~tested], "y_train": y[~tested], "x_test": x[tested], "y_test": y[tested]}
    return arrays, {f"{Path(source).name} ({len(paths)} recordings)": digest.hexdigest()}


def _sound_files(source: Path) -> Files:
    try:
        return {PurePosixPath(name): load() for name, load in _members(source) if _is_sound(PurePosixPath(name))}
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"{source}: cannot be read ({cause}); check the path, or pack it again") from error


def _is_sound(path: PurePosixPath) -> bool:
    """Hidden files, macOS's __MACOSX and folders such as _background_noise_ hold no words."""
    return path.suffix.lower() in SOUNDS and not any(part.startswith((".", "_")) for part in path.parts)


def _members(source: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each file's name, and a function that reads it. Nothing is unpacked to disk."""
    if source.is_dir():
        for folder, _, names in os.walk(source, followlinks=True):
            yield from ((Path(folder, n).relative_to(source).as_posix(), Path(folder, n).read_bytes) for n in names)
    elif source.suffix.lower() == ".zip":
        with zipfile.ZipFile(source) as archive:
            yield from ((name, partial(archive.read, name)) for name in archive.namelist() if not name.endswith("/"))
    else:
        with tarfile.open(source) as bundle:
            streams = ((member.name, bundle.extractfile(member)) for member in bundle if member.isfile())
            yield from ((name, stream.read) for name, stream in streams if stream)
