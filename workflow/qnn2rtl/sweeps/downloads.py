"""Getting a public file: from the user's own folder if it is there, and else from the network."""

import os
import shutil
import urllib.parse
import urllib.request
from http.client import HTTPException
from pathlib import Path

from qnn2rtl.errors import DataError
from qnn2rtl.files import replacing
from qnn2rtl.sweeps.sources import file_hash

LOCAL_FOLDER = "QNN2RTL_DOWNLOADS"


def file_name(url: str) -> str:
    return Path(urllib.parse.unquote(urllib.parse.urlsplit(url).path)).name


def local_copies(name: str) -> list[Path]:
    """Every file of this name under the folder in QNN2RTL_DOWNLOADS."""
    if not os.environ.get(LOCAL_FOLDER):
        return []
    top = Path(os.environ[LOCAL_FOLDER]).expanduser()
    if not top.is_dir():
        raise DataError(f"{LOCAL_FOLDER} is {str(top)!r}, which is not a folder; correct it or unset it")
    return sorted(Path(folder, name) for folder, _, names in os.walk(top, followlinks=True) if name in names)


def fetch(url: str, sha256: str, folder: Path) -> Path:
    """Put the file into `folder`, if it has the right checksum."""
    target, copies = folder / file_name(url), local_copies(file_name(url))
    copy = next((path for path in copies if file_hash(path) == sha256.lower()), None)
    with replacing(target) as scratch:
        if copy:
            shutil.copyfile(copy, scratch)
            return target
        for path in copies:
            print(f"{path} is passed over, as its SHA-256 is {file_hash(path)}")
        download(url, scratch)
        if (found := file_hash.__wrapped__(scratch)) != sha256.lower():
            raise DataError(f"{url}: has the SHA-256 {found}, not {sha256}; check both the address and the checksum")
    return target


def download(url: str, target: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as stream:
            shutil.copyfileobj(response, stream)
    except (OSError, HTTPException) as error:
        remedy = f"put a true copy of {file_name(url)} in a folder, and name that folder in {LOCAL_FOLDER}"
        raise DataError(f"{url}: cannot be downloaded ({error}); {remedy}") from error
