"""Finds the files of a release, in a folder or a zip. The config reads this, so it is light."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from nucalib.errors import InputError

SITE_FILE = "site.yaml"
MAX_TABLE_GIGABYTES = 4

# Dataverse hands out single tables as .tab.
_MEMBER = re.compile(
    r"(?:^|/)(?:(?P<folder>events|uptime)/(?P<season>[^/.][^/]*)_exp"
    r"|irfs/(?P<response>[^/.][^/]*)_(?P<table>effectiveArea|smearing))(?:-\d+)?\.(?:csv|tab)$"
)
# The releases about TXS 0506+056 and NGC 1068.
_CUT_OUT_MEMBERS = {
    r"events_(\w+)\.txt": "events",
    r"Aeff_(\w+)\.txt": "effectiveArea",
    r"(list_of_samples)\.txt": "samples",
    r"event_list\.txt()": "events",
}


@dataclass(frozen=True)
class TableFile:
    """One table: `member` of the folder or zip `release`."""

    release: Path
    member: str

    def __str__(self) -> str:
        return str(self.release / self.member)

    def open(self, mode: Literal["rb"] = "rb") -> IO[bytes]:
        if self.release.is_dir():
            return (self.release / self.member).open(mode)
        with zipfile.ZipFile(self.release) as archive:
            return archive.open(self.member)


def find_tables(release: Path) -> dict[str, dict[str, TableFile]]:
    """Return the files by kind, and then by season or response.

    The kinds are events, uptime, effectiveArea, smearing, site, and a cut-out's list of samples.
    """
    tables: dict[str, dict[str, TableFile]] = {
        kind: {} for kind in ("events", "uptime", "effectiveArea", "smearing", "site", "samples")
    }
    sizes = _member_sizes(release)
    is_whole = any(_MEMBER.search(member.replace("\\", "/")) for member in sizes)
    for member in sorted(sizes):
        path = member.replace("\\", "/")  # as some zips from Windows have it
        if re.match(r"/|\w:", path) or ".." in path.split("/"):
            raise InputError(f"{release} has a member that points outside it: {member}.")
        if match := _MEMBER.search(path):
            kind, name = match["folder"] or match["table"], match["season"] or match["response"]
        elif path.rpartition("/")[2].lower() in (SITE_FILE, "site.yml"):
            kind, name = "site", SITE_FILE
        elif not is_whole and (found := _cut_out_member(path.rpartition("/")[2])):
            kind, name = found
        else:
            continue
        if other := tables[kind].get(name):
            raise InputError(f"{release} has both {other.member} and {member}; remove one.")
        tables[kind][name] = TableFile(release, member)
        if sizes[member] > MAX_TABLE_GIGABYTES * 1e9:
            raise InputError(
                f"{tables[kind][name]} is over {MAX_TABLE_GIGABYTES} GB, the limit for a table."
            )
    if not (tables["uptime"] or tables["samples"] or list(tables["events"]) == [""]):
        raise InputError(
            f"{release} has no uptime/<season>_exp.csv, list_of_samples.txt or event_list.txt; "
            "name the folder or zip of a data release."
        )
    return tables


def _cut_out_member(name: str) -> tuple[str, str] | None:
    matches = ((kind, re.fullmatch(pattern, name)) for pattern, kind in _CUT_OUT_MEMBERS.items())
    return next(((kind, match[1]) for kind, match in matches if match), None)


def _member_sizes(release: Path) -> dict[str, int]:
    if release.is_dir():
        paths = (path for pattern in ("*", "*/*", "*/*/*") for path in release.glob(pattern))
        # A broken link is listed too, so that reading it is an error and not a season less.
        return {
            path.relative_to(release).as_posix(): path.stat().st_size if path.is_file() else 0
            for path in paths
        }
    try:
        with zipfile.ZipFile(release) as archive:
            return {member.filename: member.file_size for member in archive.infolist()}
    except FileNotFoundError:
        problem = "does not exist"
    except OSError as error:
        problem = f"can't be read ({error.strerror})"
    except zipfile.BadZipFile:
        problem = "is neither a folder nor a whole zip"
    raise InputError(f"{release} {problem}; name the folder or zip of a data release.")
