"""Reads a config over the defaults, and turns any mistake into one line."""

import difflib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nucalib.config.fields import merged
from nucalib.config.study import Config
from nucalib.errors import InputError
from nucalib.files import PROJECT

DEFAULTS = [PROJECT / "config/config.yaml", *sorted(PROJECT.glob("config/stages/*.yaml"))]


def load_config(path: Path | None = None, **changes: Any) -> Config:
    """The defaults, changed by a YAML file and then by keyword arguments."""
    return resolve_config(merged(read_yaml(path) if path else {}, changes))


def resolve_config(changes: Mapping[str, Any]) -> Config:
    """The defaults with `changes`. Mappings are merged key by key; a list replaces the default."""
    settings = reduce(merged, [*map(read_yaml, DEFAULTS), changes], dict[str, Any]())
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key is also a missing one; its spelling is the cause.
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise InputError(_one_line((unknown or problems)[0], settings, problems)) from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings as 'key: value' lines.")
    return settings


def _one_line(problem: ErrorDetails, settings: Any, problems: list[ErrorDetails]) -> str:
    if not problem["loc"]:  # a rule across sections, whose message starts with its key
        return f"Config key {problem['msg'].removeprefix('Value error, ')}."
    *parents, last = problem["loc"]
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in (*parents, last))[1:]
    if problem["type"] == "extra_forbidden":
        for parent in parents:
            settings = settings[parent]
        kinds = {p["loc"][-1]: p["type"] for p in problems if list(p["loc"][:-1]) == parents}
        known = [str(k) for k in {**settings, **kinds} if kinds.get(k) != "extra_forbidden"]
        close = difflib.get_close_matches(str(last).lower(), known, n=1)
        mend = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}."
        return f"Config key {key} is unknown; {mend}"
    if problem["type"] == "missing":
        return f"Config key {key} is missing; add it."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if problem["type"] == "model_type":
        reason = "it should hold keys of its own, as in config/config.yaml"
    if problem["type"] == "tuple_type":
        reason = "it should be a list in square brackets"
    if problem["type"] == "too_short":
        reason = "it needs at least one entry"
    value = "" if isinstance(problem["input"], Mapping) else f" is {problem['input']!r}"
    return f"Config key {key}{value}: {reason}."
