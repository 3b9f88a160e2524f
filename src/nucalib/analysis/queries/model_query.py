"""The config of a command that analyses a release: its defaults, the user's file, its options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from nucalib.analysis.queries.arguments import tabulated
from nucalib.analysis.queries.query import Query
from nucalib.config import Config, resolve_config
from nucalib.config.fields import merged
from nucalib.config.loading import read_yaml
from nucalib.config.physics import Normalisation
from nucalib.errors import InputError
from nucalib.io.columns import Table
from nucalib.sky.spectra import FORMULA_NAMES
from nucalib.sky.spectrum_files import spectrum_rows


@dataclass(frozen=True, kw_only=True)
class ModelQuery(Query):
    """A query that may have a config, as a file or a mapping, and a spectrum of its own."""

    config: Path | dict[str, Any] | None = None
    spectrum: str | Table | Callable[[Any], Any] | None = None
    spectrum_units: str | None = None
    spectrum_column: str | None = None

    def stated_config(self) -> dict[str, Any]:
        return read_yaml(self.config) if isinstance(self.config, Path) else dict(self.config or {})

    def config_options(self) -> dict[str, Any]:
        return super().config_options() | {
            "sky.source_spectrum.table_units": self.spectrum_units,
            "sky.source_spectrum.table_column": self.spectrum_column,
        }

    def study_config(self) -> Config:
        # An empty section must not erase the command's defaults.
        own = {key: value for key, value in self.stated_config().items() if value is not None}
        settings = self.settings_over(own | {"priors": implied_normalisation(own.get("priors"))})
        config = resolve_config(merged(settings, self._spectrum(settings)))
        spectrum = config.sky.source_spectrum
        if spectrum.shape != "table" and (self.spectrum_units or self.spectrum_column):
            raise InputError("--spectrum-units and --spectrum-column belong to a --spectrum table.")
        return config

    def _spectrum(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The keys that `spectrum` changes in these settings."""
        given, keys = self.spectrum, dict[str, Any](shape="table", table=None, table_rows=None)
        if given is None:
            return {}
        if isinstance(given, Table):
            rows = spectrum_rows(replace(given), self.spectrum_units, self.spectrum_column)[0]
            keys["table_rows"] = rows.tolist()
        elif callable(given):
            plain = {"sky": {"source_spectrum": keys | {"shape": "power_law"}}}
            bounds = resolve_config(merged(settings, plain)).sky.source_spectrum
            keys["table_rows"] = tabulated(given, bounds.energy_min, bounds.energy_max).tolist()
        elif given in FORMULA_NAMES:
            keys["shape"] = given
        elif Path(given).is_file():
            keys["table"] = given
        else:
            raise InputError(
                f"--spectrum is {given}; give a table's file, or {', '.join(FORMULA_NAMES)}."
            )
        return {"sky": {"source_spectrum": keys}}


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
