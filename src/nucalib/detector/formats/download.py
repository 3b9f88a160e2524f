"""Downloads IceCube's public point-source releases. Nothing else in the library fetches data."""

import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from nucalib import __version__
from nucalib.detector.formats.icecube import response_name
from nucalib.errors import InputError
from nucalib.release_layout import find_tables

DATAVERSE = "https://dataverse.harvard.edu"
# The server builds the zip on request, and may be slow to start.
_TIMEOUT_SECONDS = 300
_SECONDS_FOR_SIZE = 20
_HEADERS = {"User-Agent": f"nucalib/{__version__}"}
_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI")
_SEASONS = ("IC40", "IC59", "IC79", *(f"IC86_{numeral}" for numeral in _NUMERALS))


@dataclass(frozen=True)
class PublicRelease:
    """One version of a data set on Dataverse, the name of its zip, and the seasons it must hold."""

    doi: str
    version: str
    file_name: str
    seasons: tuple[str, ...]

    def url(self, server: str) -> str:
        """Return the address at which `server` offers this version as one zip."""
        path = f"api/access/dataset/:persistentId/versions/{self.version}"
        return f"{server.rstrip('/')}/{path}?persistentId=doi:{self.doi}"

    def size(self, server: str) -> int | None:
        """Return the bytes of this version's files, unpacked, or None if the server doesn't say."""
        path = f"api/datasets/:persistentId/versions/{self.version}/downloadsize"
        # By default, a table counts twice: as it was uploaded, and as it is handed out.
        url = f"{server.rstrip('/')}/{path}?persistentId=doi:{self.doi}&mode=Archival"
        try:
            answer = requests.get(url, headers=_HEADERS, timeout=_SECONDS_FOR_SIZE)
            return int(answer.json()["data"]["storageSize"])
        except (requests.RequestException, KeyError, TypeError, ValueError):
            return None


RELEASES = {
    "dr1": PublicRelease("10.7910/DVN/VKL316", "2.0", "icecube_10year_ps.zip", _SEASONS[:10]),
    "dr2": PublicRelease("10.7910/DVN/MMIIZA", "2.0", "icecube_14year_ps.zip", _SEASONS),
}


def fetch_release(
    name: str,
    folder: Path | str = "data",
    server: str = DATAVERSE,
    progress: bool = True,
    announce: Callable[[str], object] | None = None,
) -> Path:
    """Return the path of the zip of `dr1` or `dr2` in `folder`, downloaded unless it is there.

    The server builds the zip anew each time, so it has no known hash. It gets its name only once
    every member is there and whole. No file is ever replaced. Before a download, `announce` gets a
    sentence with the release's version and size.
    """
    if name.lower() not in RELEASES:
        raise InputError(f"There is no release {name}; choose dr1 (10 years) or dr2 (14 years).")
    release = RELEASES[name.lower()]
    path = Path(folder).expanduser() / release.file_name
    if path.exists():
        if problem := _problem(path, release):
            raise InputError(f"{path} exists, but {problem}; move it, or choose another --out.")
        return path
    url = release.url(server)
    download = pooch.HTTPDownloader(progress, timeout=_TIMEOUT_SECONDS, headers=_HEADERS)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as scratch:
            if announce:
                announce(_announcement(release, release.size(server)))
            arrived = Path(scratch, path.name)
            download(url, str(arrived), None)
            if problem := _problem(arrived, release):
                raise InputError(
                    f"The download is of no use, since {problem}; try again, or get the files "
                    f"from https://doi.org/{release.doi}."
                )
            arrived.rename(path)
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        raise InputError(
            f"{url} can't be downloaded ({cause}); try again, or get the files from "
            f"https://doi.org/{release.doi}."
        ) from error
    except OSError as error:
        raise InputError(f"{path.parent} can't be written: {error.strerror}.") from error
    return path


def _announcement(release: PublicRelease, size: int | None) -> str:
    stated = f"{_in_bytes(size)} unpacked" if size else "the server doesn't state its size"
    return f"Downloading version {release.version} of doi:{release.doi}: {stated}."


def _in_bytes(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _problem(path: Path, release: PublicRelease) -> str | None:
    """Return what is missing or damaged in a zip, or None.

    Dataverse leaves files out of a zip that grows too large, and still reports success.
    """
    try:
        tables = find_tables(path)
        for kind in ("events", "uptime"):
            if missing := [season for season in release.seasons if season not in tables[kind]]:
                return f"it lacks the {kind} of {', '.join(missing)}"
        for season in release.seasons:
            response_name(path, season, tables["effectiveArea"].keys() & tables["smearing"].keys())
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip()
    except InputError as error:
        return str(error).replace(str(path), "it").partition(";")[0].rstrip(".")
    except (zipfile.BadZipFile, zlib.error, EOFError):
        return "a member is damaged"
    return f"{damaged} is damaged" if damaged else None
