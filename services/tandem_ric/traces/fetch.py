"""Download a public data set and check its digest."""

import hashlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx

from tandem_ric.errors import InputError

# Chosen: long enough for a slow link. It limits each read, and not the whole download.
_TIMEOUT_S = 30.0
# Design limit: far above any of `DATA_SETS`, so that a wrong URL cannot fill the disk.
_MAX_DOWNLOAD_BYTES = 256 * 2**20


@dataclass(frozen=True)
class DataSet:
    """A file pinned by its digest, and whom to credit for it."""

    file_name: str
    url: str
    sha256: str
    credit: str


DATA_SETS: Mapping[str, DataSet] = {
    "raca-5g": DataSet(
        file_name="raca-5g.zip",
        url="https://raw.githubusercontent.com/uccmisl/5Gdataset/"
        "306d92eba81cb4f1195d8b8eba625666a02a10ec/5G-production-dataset.zip",
        sha256="abc729d696b5e0ba34a9c6ed35a851f2868d2b5071be5efb8a49691c23bb1a9b",
        credit='Raca, Leahy, Sreenan and Quinlan, "Beyond Throughput, the Next Generation", '
        "ACM MMSys 2020. Licence: GPL-3.0.",
    ),
}


def fetch(data_set: DataSet, folder: Path) -> Path:
    """Return the data set's file in `folder`, downloading it unless it is already there.

    The file appears only once it is whole and has the right digest.
    """
    target = folder / data_set.file_name
    try:
        if target.exists():
            if _sha256(target) != data_set.sha256:
                raise InputError(f"{target}: exists with other content; move it away first")
            return target
        folder.mkdir(parents=True, exist_ok=True)
        # Beside the target, because a rename is atomic only within one file system.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".fetch-") as scratch:
            partial = Path(scratch) / data_set.file_name
            _download(data_set.url, partial)
            digest = _sha256(partial)
            if digest != data_set.sha256:
                raise InputError(
                    f"{data_set.url}: SHA-256 is {digest}, not {data_set.sha256}; nothing was saved"
                )
            partial.replace(target)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from error
    return target


def _download(url: str, path: Path) -> None:
    try:
        with (
            httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_S) as response,
            path.open("wb") as file,
        ):
            if not response.is_success:
                raise InputError(f"{url}: HTTP {response.status_code} {response.reason_phrase}")
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > _MAX_DOWNLOAD_BYTES:
                    raise InputError(f"{url}: larger than {_MAX_DOWNLOAD_BYTES // 2**20} MiB")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(f"{url}: download failed: {error}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
