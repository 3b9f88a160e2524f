"""Settings that say what a study calibrates: a user's own analysis, and a user's own methods."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from nucalib.config.fields import Integer, Number, Section, between

# Each is the first word of some column of a replicate's row.
_TAKEN_NAMES = ("bayes", "bayes_factor", "paper", "flat", "llh", "true", "n", "gamma", "log", "dec")


class AnalysisConfig(Section):
    """The options of `nucalib calibrate` that no other key holds. Angles are in degrees."""

    ra: Number | None = None
    dec: Number | None = None
    redshift: Number | None = None
    catalogue: str | None = None
    response: str | None = None
    cone: tuple[Number, Number, Number] | None = None
    mjd_min: Number | None = None
    mjd_max: Number | None = None
    joint: Literal["independent", "shared", "partial"] | None = None
    level: Number = 0.9
    skies: Literal["scrambled", "simulated"] = "scrambled"
    tail_replicates: Annotated[Integer, between(50, 100_000, closed=True)] | None = None


def method_parts(stated: str) -> tuple[Path, str]:
    """Return the file and the name of `FILE.py:NAME`."""
    file, _, name = stated.rpartition(":")
    return Path(file).expanduser(), name


def checked_methods(methods: tuple[str, ...]) -> tuple[str, ...]:
    """Return the methods with absolute paths, or raise `ValueError` with the cause."""
    found: dict[str, str] = {}
    for stated in methods:
        path, name = method_parts(stated)
        if path.suffix != ".py" or not (name.isidentifier() and name.isascii()):
            raise ValueError("give a Python file and a name in it, as in count.py:count")
        if not path.is_file():
            raise ValueError(f"there is no file {path}")
        if name.lower() in _TAKEN_NAMES or name.startswith("_"):
            raise ValueError(f"the tables can't take a method called {name}; rename it")
        if found.setdefault(name.lower(), own := f"{path.resolve()}:{name}") != own:
            raise ValueError(f"two methods are called {name}; rename one")
    return tuple(found.values())


Methods = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value or []),
    AfterValidator(checked_methods),
]
