"""Keeps the files of other settings out of a study's results. The Snakefile imports this."""

import json
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from nucalib.config import Config
from nucalib.io.files import written_whole
from nucalib.study.running.input_contents import named_files

SET_ASIDE = "other_settings"
RECORD = ".made-with.json"

_FINGERPRINTED = re.compile(r".+-[0-9a-f]{10}(\.npz|\.csv)?")
_HOLD_FINGERPRINTED = (
    *("inputs", "batches", "joint_batches", "tracks/batches"),
    *("logs/fit_batch", "logs/joint_batch", "logs/tracks"),
)
# Several rules write into each of these, under one provenance.json.
_STAMPED = ("inputs", "tables", "paper", "skyllh", "flares/tables", "flares/performance")


@dataclass(frozen=True)
class Products:
    """Every file that one rule can write, and the fingerprint of all that they depend on."""

    fingerprint: str
    paths: Collection[Path]


def set_aside_path(results: Path, path: Path) -> Path:
    """Return where a file or folder of the study lies while the study has other settings."""
    return results / SET_ASIDE / path.relative_to(results)


def swap_batches(results: Path, wanted: Collection[str]) -> int:
    """Set aside what has a fingerprint in its name and is not `wanted`, and bring back what is.

    Returns the number of files and folders that were set aside.
    """
    moved = 0
    for folder in (results / name for name in _HOLD_FINGERPRINTED):
        aside = set_aside_path(results, folder)
        for path in list(folder.glob("*")):
            if _FINGERPRINTED.fullmatch(path.name) and path.name not in wanted:
                _move(path, aside / path.name)
                moved += 1
        for path in list(aside.glob("*")):
            if path.name in wanted:
                _move(path, folder / path.name)
    return moved


def remove_outdated(results: Path, rules: Mapping[str, Products], config: Config) -> list[Path]:
    """Remove the products of each rule whose fingerprint has changed, and return them.

    The new fingerprints are recorded before any job runs, so that even after an interruption
    whatever is there belongs to them. A file that the config names is an input, and stays. In a
    folder with no record they are set aside instead, since no batch could make them again.
    """
    recorded, inputs = _read_record(results), {p.resolve() for p in named_files(config).values()}
    fingerprints = {name: rule.fingerprint for name, rule in rules.items()}
    if recorded == fingerprints:
        return []
    outdated = [
        path
        for name, rule in rules.items()
        if recorded.get(name) != rule.fingerprint
        for path in set(rule.paths)
        if path.is_file() and path.resolve() not in inputs
        if not _FINGERPRINTED.fullmatch(path.name)
    ]
    for path in outdated:
        if recorded:
            path.unlink()
        else:
            _move(path, set_aside_path(results, path))
    _stamp_anew((results / name for name in _STAMPED), config)
    with written_whole(results / RECORD) as partial:
        partial.write_text(json.dumps(fingerprints, indent=1), encoding="utf-8")
    return outdated


def _read_record(results: Path) -> dict[str, str]:
    """Without a record, nothing is known to be of the present settings."""
    try:
        return dict(json.loads((results / RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _stamp_anew(folders: Iterable[Path], config: Config) -> None:
    """The files that stay are just what the present settings would give."""
    for folder in folders:
        if (folder / "provenance.json").exists():
            from nucalib.io.provenance import write_provenance  # slow, since it imports xarray

            write_provenance(folder, config.resolved())


def _move(path: Path, destination: Path) -> None:
    """A folder joins one that is there. Files of one name and fingerprint hold the same."""
    if path.is_dir() and destination.is_dir():
        for child in list(path.iterdir()):
            _move(child, destination / child.name)
        path.rmdir()
    else:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, destination)
