"""Whatever the user passed that a run does not use, so that its answer can name it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from nucalib.config.loading import read_yaml
from nucalib.sky.catalogue_files import read_cells
from nucalib.study.query import Query

_MOST_NAMED = 30


def ignored_columns(catalogue: Path | None, used: Iterable[str] = ()) -> list[str]:
    """A note on a catalogue's columns besides its name, its position and the `used` fields."""
    if catalogue is None:
        return []
    columns, wanted = read_cells(catalogue)[0], {"ra", "dec", *used}
    naming = next((column for column in columns if column.field == "name"), None)
    others = [c for c in columns if c.field not in wanted and c is not naming]
    headings = [" ".join(c.heading.split()) for c in sorted(others, key=lambda c: c.position)]
    return _note(f"columns of {catalogue.name}", headings)


def ignored_keys(config: Path | None, used: Iterable[str]) -> list[str]:
    """A note on a config file's keys outside the `used` ones, which have dots between levels."""
    if config is None:
        return []
    wanted = tuple(f"{key}." for key in used)
    return _note(f"keys of {config.name}", list(_others(read_yaml(config), "", wanted)))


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
