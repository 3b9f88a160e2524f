"""Compiles the Stan programs, once for each version of their text."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from nucalib.errors import InputError
from nucalib.io.files import PROJECT, cache_folder, locked, written_whole
from nucalib.toolchain import INSTALL_CMDSTAN, cmdstan_folder

STAN_FOLDER = PROJECT / "stan"

# conda's compilers need the variables that activation sets, and nucalib runs without activation.
# No flag names a CPU, not even a site's own, so that the program runs on every node of a cluster.
# conda ships main.o. Its dates, or the suffix for unchecked ranges, would make the first
# compilation spend minutes on it again, and write into an environment that may be shared.
_MAKE = """
unset CFLAGS CXXFLAGS MAKEFLAGS
export PATH="$1/bin:$PATH" CONDA_PREFIX="$1" TMPDIR="$3"
for script in "$1"/etc/conda/activate.d/*.sh; do [ -f "$script" ] && . "$script"; done
main=src/cmdstan/main
[ -f "$2/$main.o" ] && built="--old-file=$main.o --old-file=$main.d STAN_FLAG_NO_RANGE_CHECKS="
exec make -C "$2" $built STAN_NO_RANGE_CHECKS=true STANCFLAGS="--O1 --include-paths=$3" "$3/$4"
"""
# make, stanc and the shell between them split or expand a path at other characters.
_PLAIN_PATH = re.compile(r"[A-Za-z0-9_./+-]+")


def compiled_program(name: str = "point_sources") -> Path:
    """The executable of stan/<name>.stan, from the cache if it is there."""
    sources = [STAN_FOLDER / f"{name}.stan", *sorted(STAN_FOLDER.glob("*/*.stan"))]
    cmdstan = cmdstan_folder()
    # The executable links to its environment's libraries, so each environment has its own.
    recipe = [_MAKE.encode(), bytes(cmdstan), (cmdstan / "makefile").read_bytes()]
    digest = hashlib.sha256(b"\0".join([*recipe, *map(Path.read_bytes, sources)])).hexdigest()
    executable = cache_folder() / f"{name}-{digest[:32]}"
    try:
        if not executable.exists():
            with locked(executable.with_suffix(".lock")):
                if not executable.exists():  # unless another process made it meanwhile
                    _compile(name, cmdstan, executable)
    except OSError as error:
        raise InputError(
            f"{name}.stan can't be compiled into the cache {executable.parent}: {error.strerror}; "
            "set NUCALIB_CACHE to a folder that you can write."
        ) from None
    return executable


def _scratch_parent() -> Path:
    """Return a folder to compile in, whose path has no space or other special character."""
    for folder in (Path(tempfile.gettempdir()), cache_folder(), Path("/tmp"), Path("/var/tmp")):
        if _PLAIN_PATH.fullmatch(str(folder)) and os.access(folder, os.W_OK | os.X_OK):
            return folder
    raise InputError("Stan can't compile in a path with a space; set TMPDIR to one without.")


def _compile(name: str, cmdstan: Path, executable: Path) -> None:
    prefix = Path(sys.prefix).resolve()
    if " " in str(prefix) and (prefix / "conda-meta").is_dir():
        raise InputError(
            f"conda's compiler fails in {prefix}; create the environment in a path with no space."
        )
    with tempfile.TemporaryDirectory(prefix="nucalib-", dir=_scratch_parent()) as scratch:
        shutil.copytree(STAN_FOLDER, scratch, dirs_exist_ok=True)
        command = ["bash", "-c", _MAKE, "make", str(prefix), str(cmdstan), scratch, name]
        made = subprocess.run(command, capture_output=True, text=True, check=False)
        if made.returncode != 0:
            log = executable.with_suffix(".log")
            with written_whole(log) as partial:
                partial.write_text(made.stdout + made.stderr, encoding="utf-8")
            raise InputError(
                f"{name}.stan did not compile (see {log}); it needs make and a C++ compiler, "
                f"which come with: {INSTALL_CMDSTAN}"
            )
        with written_whole(executable) as partial:
            shutil.copy(Path(scratch, name), partial)
