"""The config of a command that analyses a release: its defaults, the user's file, its options."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from nucalib.config import Config, resolve_config
from nucalib.config.fields import merged
from nucalib.config.loading import read_yaml
from nucalib.config.physics import Normalisation, Shape
from nucalib.errors import InputError
from nucalib.io.files import PROJECT

_SHAPES = [shape for shape in get_args(Shape.__value__) if shape != "table"]


def query_config(
    data: Path, path: Path | None, spectrum: str | None, options: Mapping[str, Any]
) -> Config:
    """`options` are config keys with dots between their levels; those that are None are unset."""
    if not data.exists():
        raise InputError(f"--data names {data}, but there is no such file or folder.")
    # An empty section must not erase the command's defaults.
    own = {
        key: value for key, value in (read_yaml(path) if path else {}).items() if value is not None
    }
    own["priors"] = implied_normalisation(own.get("priors"))
    stated = {"detector": str(data.absolute()), "livetime": "uptime", **options}
    nested = [
        reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), value)
        for name, value in stated.items()
        if value is not None
    ]
    layers = [read_yaml(PROJECT / "config/fit.yaml"), own, _spectrum(spectrum), *nested]
    return resolve_config(reduce(merged, layers))


def implied_normalisation(priors: Any) -> Any:
    """Whoever states a prior on a source's strength means it to be used, for intervals too."""
    if not isinstance(priors, Mapping):
        return priors or {}
    if "normalisation" in priors:
        return {"intervals": "stated", **priors}
    stated = [key for key in get_args(Normalisation.__value__) if key in priors]
    if len(stated) > 1:
        raise InputError(
            f"Config key priors has both {stated[0]} and {stated[1]}; say which one a source has "
            "with priors.normalisation."
        )
    return {"intervals": "stated", **priors, "normalisation": stated[0]} if stated else priors


def _spectrum(name: str | None) -> dict[str, Any]:
    if name is None:
        return {}
    if name not in _SHAPES and not Path(name).is_file():
        raise InputError(f"--spectrum is {name}; give a table's file, or {', '.join(_SHAPES)}.")
    chosen = (
        {"shape": name, "table": None} if name in _SHAPES else {"shape": "table", "table": name}
    )
    return {"sky": {"source_spectrum": chosen}}
