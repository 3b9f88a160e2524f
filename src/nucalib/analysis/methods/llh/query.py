"""The settings of `nucalib llh`, and what it finds."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.configured import configured_spectrum, spectrum_notes
from nucalib.analysis.queries.ignored import ignored_keys, ignored_options
from nucalib.analysis.queries.model_query import ModelQuery
from nucalib.analysis.queries.query import MAX_TRIALS
from nucalib.analysis.queries.ratio_query import RatioQuery
from nucalib.analysis.result import Result
from nucalib.analysis.sample import Account
from nucalib.arrays import FloatArray
from nucalib.config import Config
from nucalib.detector import Detector
from nucalib.errors import InputError
from nucalib.frequentist import SpectrumFamily, spectrum_family
from nucalib.frequentist.spectra import unit_emission
from nucalib.sky import Region, Source, Spectrum
from nucalib.sky.emission import FLUX_ENERGY
from nucalib.sky.footprint import Footprint
from nucalib.sky.spectra import TabulatedSpectrum

_USED_KEYS = ("seasons", "likelihood", "ang_err_systematic", "sky.source_spectrum")
_AT_1TEV = ("flux_1tev", "flux_lo", "flux_hi")


@dataclass(frozen=True, kw_only=True)
class LlhQuery(ModelQuery, RatioQuery):
    """Each field is the option of that name; docs/likelihood_ratio.md describes them."""

    stack: bool = False
    differential: bool = False
    scan: int | None = None
    radius: float | None = None
    min_dec: float | None = None
    scan_trials: int = 0

    most_fits = 200_000_000

    def usual_trials(self) -> dict[str, Any]:
        return super().usual_trials() if self.scan is None else {"trials": 0}

    def sources(self) -> list[Source]:
        return super().sources() if self.scan is None else []

    def check(self) -> None:
        super().check()
        self.require_between("radius", 0.001, 180)
        self.require_between("min_dec", -90, 90)
        self.require_between("scan_trials", 0, MAX_TRIALS)
        for broken, rule in self._rules():
            if broken:
                raise InputError(rule)

    def _rules(self) -> list[tuple[object, str]]:
        scanning, injecting = self.scan is not None, self.injects
        regional = self.radius is not None or self.min_dec is not None
        return [
            (self.stack and self.catalogue is None, "--stack needs a --catalogue."),
            (
                scanning and (self.catalogue or injecting),
                "--scan takes no --catalogue, --limits or --differential.",
            ),
            (
                not scanning and (regional or self.scan_trials),
                "--radius, --min-dec and --scan-trials belong to --scan.",
            ),
            (
                scanning and (self.ra is None) != (self.radius is None),
                "A scan about a position needs --ra, --dec and --radius.",
            ),
            (
                self.radius is not None and self.min_dec is not None,
                "Give either --radius or --min-dec, not both.",
            ),
            (self.scan_trials and not self.trials, "--scan-trials needs --trials too."),
        ]

    @property
    def injects(self) -> bool:
        return self.limits or self.differential

    @property
    def used_columns(self) -> tuple[str, ...]:
        return ("weight",) * self.stack

    def ignored(self) -> list[str]:
        """Notes on the options and config keys that this query has and does not use."""
        unused = self.unused() + ["inject_gamma"] * (self.scan is not None)
        if isinstance(self.shape, TabulatedSpectrum):
            unused += ["gamma", "gamma_min", "gamma_max"] + ["inject_gamma"] * (
                not self.differential
            )
        return ignored_options(self, unused) + ignored_keys(self, _USED_KEYS)

    def without_undefined(self, table: pd.DataFrame) -> pd.DataFrame:
        """Empty what this spectrum lacks: a flux at 1 TeV, or a single table's γ."""
        blank: list[str] = []
        if self.shape and not unit_emission(np.zeros(0), self.shape).emits_at(FLUX_ENERGY):
            blank += _AT_1TEV
        if isinstance(self.shape, TabulatedSpectrum) and self.shape.values.size == 1:
            blank += ("gamma", "gamma_lo", "gamma_hi")
        return table.assign(**dict.fromkeys(table.columns.intersection(blank), np.nan))

    def study_config(self) -> Config:
        config = super().study_config()
        if config.sky.source_spectrum.frame == "source":
            raise InputError("Config key sky.source_spectrum.frame: this command needs earth.")
        return config.model_copy(update={"background": "data"})

    @cached_property
    def shape(self) -> Spectrum | None:
        """The stated spectrum; None for a power law over all the response's energies."""
        stated = self.config, self.spectrum, self.spectrum_units, self.spectrum_column
        if all(value is None for value in stated):
            return None
        return configured_spectrum(self.study_config().sky.source_spectrum)

    def account(self, analysis: Analysis) -> Account:
        """Return the sample's account, with the spectrum and what was ignored."""
        config = analysis.config
        settings, notes, tables = analysis.sample.account(self, config)
        if self.shape:
            settings["model"] = config.resolved("sky", "ang_err_systematic")
        return Account(
            settings, notes + spectrum_notes(config.sky.source_spectrum) + self.ignored(), tables
        )

    def spectra(self, detector: Detector) -> SpectrumFamily:
        return spectrum_family(detector.log_energy_edges, self.index_range, self.shape)

    def scan_region(self, footprint: Footprint) -> Region:
        if self.ra is not None and self.dec is not None and self.radius is not None:
            return replace(
                Region.circle(*np.radians([self.ra, self.dec, self.radius])), within=footprint
            )
        south = math.radians(-90 if self.min_dec is None else self.min_dec)
        if not footprint.cuts_ra:
            return replace(Region.north_of(south), within=footprint)
        within = replace(footprint, south=max(footprint.south, south))
        return replace(Region.circle(*footprint.circle), within=within)


@dataclass(frozen=True, eq=False)
class LlhResult(Result[LlhQuery]):
    """`trials[row of the summary, scramble]` holds TS. The events cover the `footprint`."""

    footprint: Footprint
    trials: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))
