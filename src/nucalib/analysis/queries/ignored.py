"""Whatever the user passed that a run does not use, so that its answer can name it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from nucalib.analysis.queries.model_query import ModelQuery
from nucalib.analysis.queries.query import Query

_MOST_NAMED = 30


def ignored_keys(query: ModelQuery, used: Iterable[str]) -> list[str]:
    """A note on a config's keys outside the `used` ones, which have dots between levels."""
    name = query.config.name if isinstance(query.config, Path) else "config"
    wanted = tuple(f"{key}." for key in used)
    return _note(f"keys of {name}", list(_others(query.stated_config(), "", wanted)))


def ignored_options(query: Query, unused: Iterable[str]) -> list[str]:
    """A note on those of a query's `unused` fields that don't have their default."""
    defaults = {field.name: field.default for field in fields(query)}
    stated = [name for name in dict.fromkeys(unused) if getattr(query, name) != defaults[name]]
    return _note("options", [f"--{name.replace('_', '-')}" for name in stated])


def _others(section: Mapping[str, Any], above: str, wanted: tuple[str, ...]) -> Iterator[str]:
    for key, value in section.items():
        path = f"{above}{key}."
        if value is None or path.startswith(wanted):
            continue
        if isinstance(value, Mapping) and any(one.startswith(path) for one in wanted):
            yield from _others(value, path, wanted)
        else:
            yield path[:-1]


def _note(kind: str, names: list[str]) -> list[str]:
    more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return [f"Ignored {kind}: {', '.join(names[:_MOST_NAMED])}{more}."] if names else []
