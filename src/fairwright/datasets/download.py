"""Pinned files from their publishers, with checksums, retries and a cache."""

import gzip
import hashlib
import logging
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from fairwright.errors import InputError
from fairwright.io.files import cache_folder

BASE_URL = "https://raw.githubusercontent.com/"
_RETRIES = 3
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Remote:
    path: str  # OWNER/REPOSITORY/COMMIT/PATH
    sha256: str | None  # None leaves the check to the caller


def local_copy() -> Path | None:
    """The folder that FAIRWRIGHT_DATA names."""
    if not (name := os.environ.get("FAIRWRIGHT_DATA")):
        return None
    if not Path(name).is_dir():
        raise InputError(f"FAIRWRIGHT_DATA names {name}, which is no folder. Correct or unset it.")
    return Path(name)


def read_checked(path: Path, sha256: str | None) -> bytes:
    """A local file, gunzipped if its name says so, which must have this checksum."""
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except Exception as error:  # unreadable, or broken in any of gzip's ways
        raise InputError(f"Cannot read {path} ({error}). Replace it with a good copy.") from error
    if sha256 and hashlib.sha256(content).hexdigest() != sha256:
        raise InputError(
            f"{path} does not have the pinned checksum, so it is damaged or another version. "
            "Replace it, or unset FAIRWRIGHT_DATA to download the file."
        )
    return content


def download(remote: Remote) -> bytes:
    if root := local_copy():
        for name in (remote.path, f"upstream/{remote.path}"):
            for path in (root / name, root / f"{name}.gz"):
                if path.is_file():
                    return read_checked(path, remote.sha256)

    import pooch  # late: slow to import
    import requests

    base = os.environ.get("FAIRWRIGHT_DATA_URL") or BASE_URL
    cache = cache_folder()
    url = f"{base.rstrip('/')}/{remote.path}"
    announced = remote.sha256 and sys.stderr.isatty()
    pooch.get_logger().setLevel(logging.INFO if announced else logging.WARNING)
    store = pooch.Pooch(
        cache,
        "",
        registry={remote.path: remote.sha256 and f"sha256:{remote.sha256}"},
        urls={remote.path: url},
        retry_if_failed=_RETRIES,
    )
    try:
        (cache / remote.path).parent.mkdir(parents=True, exist_ok=True)  # threads race in Pooch
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        return Path(store.fetch(remote.path, downloader=downloader)).read_bytes()
    except requests.RequestException as error:
        status = getattr(error.response, "status_code", None)
        raise InputError(
            f"Cannot download {url} in {_RETRIES + 1} tries "
            f"({f'HTTP {status}' if status else type(error).__name__}). Check the network, or "
            "name a local copy with FAIRWRIGHT_DATA or a mirror with FAIRWRIGHT_DATA_URL."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{url} does not have the pinned checksum, so it was not kept. Try again later, or "
            "name a good copy with FAIRWRIGHT_DATA."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache {cache}. Name another folder with FAIRWRIGHT_CACHE."
        ) from error
