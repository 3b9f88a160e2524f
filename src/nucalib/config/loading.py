"""Reads a config over the defaults, and turns any mistake into one line."""

import difflib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from nucalib.config.as_typed import TEXT_KEYS, typed_in_arguments, typed_in_file
from nucalib.config.fields import BUILTIN, Declination, merged
from nucalib.config.physics import spectrum_defaults
from nucalib.config.study import Config
from nucalib.errors import InputError
from nucalib.io.files import PROJECT
from nucalib.io.yaml_files import parse_settings
from nucalib.site import SOUTH_POLE, Site, read_site

DEFAULTS = [PROJECT / "config/config.yaml", *sorted(PROJECT.glob("config/stages/*.yaml"))]


def load_config(path: Path | Mapping[str, Any] | None = None, **changes: Any) -> Config:
    """The defaults, changed by a YAML file or a mapping, and then by keyword arguments."""
    stated = path if isinstance(path, Mapping) else read_yaml(path) if path else {}
    return resolve_config(merged(stated, changes))


def resolve_config(changes: Mapping[str, Any]) -> Config:
    """The defaults with `changes`. Mappings are merged key by key; a list replaces the default."""
    defaults = reduce(merged, map(read_yaml, DEFAULTS), spectrum_defaults())
    site = configured_site(str(changes.get("detector", BUILTIN)))
    if site != SOUTH_POLE:
        defaults = _seen_from(site, defaults)
    settings = merged(defaults, _without_empty_sections(changes, defaults))
    try:
        context = {"site": site, "background": settings["background"]}
        return Config.model_validate(settings, context=context)
    except ValidationError as error:
        problems = error.errors()
        # A misspelt key is also a missing one; its spelling is the cause.
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise InputError(_one_line((unknown or problems)[0], settings, problems)) from None


def configured_site(detector: str) -> Site:
    """The site of a config's `detector`. A path that isn't there is left for `Config` to refuse."""
    release = Path(detector).expanduser()
    if detector in (BUILTIN, "") or not release.exists():
        return SOUTH_POLE
    try:
        return read_site(release)
    except InputError as error:
        raise InputError(f"Config key detector: {error}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    return parse_settings(content, path) | typed_in_file(content)


def check_config_files(paths: Iterable[Path | str]) -> list[dict[str, Any]]:
    """Read Snakemake's config files again, since it lets a repeated key pass."""
    return [_read_json_or_yaml(Path(path)) for path in paths]


def typed_settings(files: Iterable[Path | str], arguments: Iterable[str]) -> dict[str, Any]:
    """Return what must replace Snakemake's reading of its config files and of `--config`.

    The files are in rising order of precedence.
    """
    in_files = reduce(merged, check_config_files(files), dict[str, Any]())
    typed = {key: in_files[key] for key in TEXT_KEYS if key in in_files}
    return typed | typed_in_arguments(arguments)


def _read_json_or_yaml(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return read_yaml(path)


def _seen_from(site: Site, defaults: dict[str, Any]) -> dict[str, Any]:
    """The defaults, without the declinations that never set at another telescope."""
    seen = {k: _seen_from(site, v) if isinstance(v, dict) else v for k, v in defaults.items()}
    if "declinations" in seen:
        degrees = TypeAdapter[float](Declination).validate_python
        seen["declinations"] = [dec for dec in seen["declinations"] if site.sees(degrees(dec))]
    return seen


def _without_empty_sections(
    changes: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """A section whose lines are all commented out changes nothing."""
    kept = dict(changes)
    for key, value in changes.items():
        if isinstance(defaults.get(key), Mapping) and isinstance(value, Mapping | None):
            kept[key] = _without_empty_sections(value or {}, defaults[key])
    return kept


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
