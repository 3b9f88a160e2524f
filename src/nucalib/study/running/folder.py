"""A folder in which an installed nucalib runs its study."""

import shutil
from pathlib import Path

from nucalib.config.loading import DEFAULTS
from nucalib.errors import InputError
from nucalib.io.files import PROJECT, written_whole

_SNAKEFILE = """\
# Runs the workflow of the installed nucalib, with the settings in config/ beside this file.
from nucalib.io.files import PROJECT


include: PROJECT / "Snakefile"


workflow.default_target = "all"
"""


def init_study(folder: Path) -> tuple[list[Path], list[Path]]:
    """Write a Snakefile, the configs and the profiles. Returns the new files and the kept ones."""
    snakefile = folder / "Snakefile"
    originals = [path for part in ("config", "profiles") for path in PROJECT.glob(f"{part}/**/*.*")]
    copies = {folder / path.relative_to(PROJECT): path for path in sorted(originals)}
    try:
        if snakefile.exists() and not is_study(folder):
            raise InputError(f"{snakefile} belongs to another workflow; choose an empty folder.")
        kept = [path for path in (*copies, snakefile) if path.exists() or path.is_symlink()]
        new = [path for path in (*copies, snakefile) if path not in kept]
        for path in new:
            with written_whole(path) as partial:
                if path == snakefile:
                    partial.write_text(_SNAKEFILE, encoding="utf-8")
                else:
                    shutil.copyfile(copies[path], partial)
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None
    return new, kept


def edited_configs(folder: Path) -> list[Path]:
    """Return the folder's copies of the default configs that no longer equal the originals."""
    copies = {folder / path.relative_to(PROJECT): path for path in DEFAULTS}
    return [
        copy
        for copy, original in copies.items()
        if copy.is_file() and copy.read_bytes() != original.read_bytes()
    ]


def is_study(folder: Path) -> bool:
    """Whether this is a checkout of nucalib, or a folder that `init_study` has made."""
    snakefiles = (folder / "Snakefile", folder / "workflow/Snakefile")
    return any(path.is_file() and b"nucalib" in path.read_bytes() for path in snakefiles)
