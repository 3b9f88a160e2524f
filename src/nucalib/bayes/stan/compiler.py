"""Compiles the Stan programs, once for each version of their text."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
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
# A user's program keeps its checks of indices, without which a mistake gives wrong numbers.
_MAKE_CHECKED = _MAKE.replace(" STAN_NO_RANGE_CHECKS=true", "").replace("--O1 ", "")
# make, stanc and the shell between them split or expand a path at other characters.
_PLAIN_PATH = re.compile(r"[A-Za-z0-9_./+-]+")


def compiled_program(name: str = "point_sources") -> Path:
    """The executable of stan/<name>.stan, from the cache if it is there."""
    paths = [STAN_FOLDER / f"{name}.stan", *sorted(STAN_FOLDER.glob("*/**/*.stan"))]
    return _compiled(name, {p.relative_to(STAN_FOLDER): p.read_bytes() for p in paths}, _MAKE)


@cache
def compiled_own_program(text: str) -> Path:
    """Return the executable of a user's program, from its `own_program_text`."""
    return _compiled("own", {Path("own.stan"): text.encode()}, _MAKE_CHECKED)


def own_program_text(path: Path) -> str:
    """Return a user's program with all that it includes, or raise stanc's complaint about it."""
    if not path.is_file():
        raise InputError(f"there is no file {path}.")
    options = ["--auto-format", "--canonicalize=includes", "--include-paths=."]
    command = [str(cmdstan_folder() / "bin/stanc"), *options, f"--filename-in-msg={path.name}", "-"]
    text = path.read_text("utf-8-sig", "replace")
    run = subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", cwd=path.parent, check=False
    )
    if run.returncode != 0:
        raise InputError(run.stderr.strip())
    return run.stdout


def _compiled(name: str, sources: dict[Path, bytes], make: str) -> Path:
    cmdstan = cmdstan_folder()
    # The executable links to its environment's libraries, so each environment has its own.
    recipe = [make.encode(), bytes(cmdstan), (cmdstan / "makefile").read_bytes()]
    digest = hashlib.sha256(b"\0".join([*recipe, *sources.values()])).hexdigest()
    executable = cache_folder() / f"{name}-{digest[:32]}"
    try:
        if not executable.exists():
            with locked(executable.with_suffix(".lock")):
                if not executable.exists():  # unless another process made it meanwhile
                    _compile(name, sources, make, executable)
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


def _compile(name: str, sources: dict[Path, bytes], make: str, executable: Path) -> None:
    prefix, cmdstan = Path(sys.prefix).resolve(), cmdstan_folder()
    if " " in str(prefix) and (prefix / "conda-meta").is_dir():
        raise InputError(
            f"conda's compiler fails in {prefix}; create the environment in a path with no space."
        )
    with tempfile.TemporaryDirectory(prefix="nucalib-", dir=_scratch_parent()) as scratch:
        for path, text in sources.items():
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).write_bytes(text)
        command = ["bash", "-c", make, "make", str(prefix), str(cmdstan), scratch, name]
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
