"""A command's output folder, in which only files that nucalib wrote are ever replaced."""

import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from nucalib.errors import InputError
from nucalib.io.files import written_whole

MANIFEST = ".nucalib-files.json"


def prepare_output_folder(folder: Path, names: Iterable[str]) -> None:
    """Make `folder` ready for the files `names` (paths within it) and for provenance.json.

    A file in the way that no earlier run listed in the folder's manifest is an `InputError`, and
    nothing is touched. Otherwise the earlier run's files go, so that no stale one is left beside
    the new ones. An interrupted run recorded no contents, so its files might be the user's by now;
    they are renamed, not removed. Call this once the input has been checked, and
    `seal_output_folder` at the end.
    """
    wanted = {*names, "provenance.json"}
    check_output_folder(folder, wanted)
    try:
        for name, sealed in _written_before(folder).items():
            _clear(folder / name, sealed)
        _write_manifest(folder, dict.fromkeys(wanted))
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None


def seal_output_folder(folder: Path) -> None:
    """Record what the files hold, so that one that is later edited or replaced is the user's."""
    _write_manifest(folder, {name: _digest(folder / name) for name in _written_before(folder)})


def check_output_folder(folder: Path, names: Iterable[str]) -> None:
    """Raise what `prepare_output_folder` would, and change nothing: for use before long work."""
    ours, wanted = _written_before(folder), {*names, "provenance.json"}
    if _is_release(ours) and not _is_release(wanted):
        raise InputError(f"{folder} holds a simulated release; choose another --out.")
    for name in sorted(wanted):
        path = folder / name
        for parent in path.parents:
            if os.path.lexists(parent) and not parent.is_dir():
                raise InputError(f"{parent} is not a folder; choose another --out.")
        if os.path.lexists(path) and name not in ours:
            raise InputError(
                f"{path} exists, and nucalib did not write it as it is; move it, or choose "
                "another --out."
            )


def file_stems(names: Iterable[str]) -> list[str]:
    """A name for each source's files: plain, short, with no dot, and distinct in any letter case.

    `TXS 0506+056` gives `TXS_0506+056`, and `../a` gives `a`.
    """
    stems: dict[str, str] = {}
    for name in names:
        letters = unicodedata.normalize("NFKD", name.replace("−", "-")).encode("ascii", "ignore")
        plain = re.sub(r"[^\w+-]+", "_", letters.decode()).lstrip("_+-")[:60].rstrip("_")
        stem = plain = plain or "source"
        if stem.lower() in stems:
            numbered = (f"{plain}_{number}" for number in count(len(stems) + 1))
            stem = next(other for other in numbered if other.lower() not in stems)
        stems[stem.lower()] = stem
    return list(stems.values())


def _is_release(names: Iterable[str]) -> bool:
    return any(name.startswith("uptime/") for name in names)


def _clear(path: Path, sealed: bool) -> None:
    if sealed:
        path.unlink()
    else:
        spare = (path.with_name(f"{path.name}.unfinished{number}") for number in count(1))
        path.rename(next(other for other in spare if not os.path.lexists(other)))


def _written_before(folder: Path) -> dict[str, bool]:
    """The manifest's files that are there, unchanged and in the folder, and which are sealed."""
    manifest = folder / MANIFEST
    if not manifest.is_file():
        return {}
    try:
        digests = dict(json.loads(manifest.read_bytes())["files"])
        paths = {name: folder / name for name in digests}
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{manifest} is damaged; remove it, or choose another --out.") from None
    inside = folder.resolve()
    return {
        name: digests[name] is not None
        for name, path in paths.items()
        if path.is_file() and not path.is_symlink() and path.resolve().is_relative_to(inside)
        if digests[name] is None or digests[name] == _digest(path)
    }


def _write_manifest(folder: Path, digests: dict[str, str | None]) -> None:
    with written_whole(folder / MANIFEST) as partial:
        text = json.dumps({"format_version": 1, "files": digests}, indent=1, sort_keys=True)
        partial.write_text(text, encoding="utf-8")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
