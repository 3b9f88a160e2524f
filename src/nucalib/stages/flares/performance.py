"""What the flare search can find: appendices A to C of Abbasi et al. (2021), as tables."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from nucalib.analysis.methods.flares.variability import SHORTEST_FLARE
from nucalib.calibration import binomial_rate
from nucalib.calibration.tails import NullDistribution
from nucalib.config import Config
from nucalib.frequentist import SignalTrials
from nucalib.frequentist.flares import Flare, FlareInjection, FlareSample, FlareSearch, MovedEvents
from nucalib.frequentist.sensitivity import Injector
from nucalib.parallel import mapped
from nucalib.simulate import stream
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Source
from nucalib.stages.flares.search import stage_query, stage_sources, time_at

type Rows = list[dict[str, Any]]

_INDICES, _SHORT_AND_LONG = (2.0, 3.0), (1.0, 100.0)
# Flares peak when these fractions of the livetime have passed.
_PEAKS = {1: (0.7,), 2: (0.25, 0.75)}
_SHOWN_COUNTS = (0, 5, 10, 20)
_MOST_INJECTED = 3000


def is_recovery(injected: Flare, fitted: Flare) -> bool:
    """Return whether a fitted flare peaks within 2σ_T of the injected one, and has a like width.

    The two widths must differ by less than a factor of 4.

    >>> injected = Flare(ns=10, gamma=2, t0=56000, sigma=5)
    >>> is_recovery(injected, replace(injected, t0=56009, sigma=19))
    True
    >>> is_recovery(injected, replace(injected, t0=56011))
    False
    """
    near = abs(fitted.t0 - injected.t0) < 2 * injected.sigma
    return near and 1 / 4 < fitted.sigma / injected.sigma < 4


@dataclass(frozen=True, eq=False)
class FlarePerformance:
    """Injection studies on a sample. Fluences are each flare's E² dN/dE at 1 TeV, in TeV/cm²."""

    config: Config
    sample: FlareSample
    cores: int

    def reach(self) -> pd.DataFrame:
        """Return the sensitivity and 5σ discovery potential against declination (Figure 5)."""

        def rows(dec: float) -> Rows:
            search = self._search_at(dec)
            null = self._null(search)
            return [
                {"dec_deg": dec, "flares": count} | row
                for gamma, sigma, count in product(_INDICES, _SHORT_AND_LONG, _PEAKS)
                for row in self._strengths(
                    self._injection(search, gamma, sigma, count), null, gamma, sigma
                )
            ]

        return self._table(rows, sorted(self.config.flares.performance.declinations))

    def durations(self) -> pd.DataFrame:
        """Return sensitivity and discovery potential against σ_T, for both searches (Figure 7)."""

        def rows(single: bool) -> Rows:
            search = self._search_at(self.config.flares.performance.declinations[0])
            search = replace(search, settings=replace(search.settings, single=single))
            null, durations = self._null(search), self.config.flares.performance.durations
            return [
                {"search": "single-flare" if single else "multi-flare"} | row
                for gamma, sigma in product(_INDICES, durations)
                for row in self._strengths(
                    self._injection(search, gamma, sigma), null, gamma, sigma
                )
            ]

        return self._table(rows, [True, False])

    def recovery(self) -> pd.DataFrame:
        """Return how often both of two flares are found, and nothing else is (Figure 8)."""
        settings = self.config.flares.performance
        search = self._search_at(settings.declinations[0])

        def rows(case: tuple[float, float, float]) -> Rows:
            gamma, sigma, events = case
            injection = self._injection(search, gamma, sigma, count=2)
            rng = stream(self.config.seed, "flare recovery", repr(case))
            efficient = pure = 0
            for ratio in injection.trials(rng, rng.poisson(2 * events, settings.injected_trials)):
                pairs = product(injection.flares, ratio.best.flares)
                matches = np.reshape([is_recovery(*pair) for pair in pairs], (2, -1))
                efficient += bool(matches.any(axis=1).all())
                pure += bool(matches.any(axis=0).all())
            labels = {"gamma": gamma, "sigma_t_days": sigma, "events": events}
            labels["fluence_1tev"] = 2 * events / injection.events_per_flux
            rates = {"efficiency": efficient, "purity": pure}
            return [
                labels | {"quantity": name} | asdict(binomial_rate(k, settings.injected_trials))
                for name, k in rates.items()
            ]

        return self._table(rows, list(product(_INDICES, settings.durations, settings.events)))

    def distributions(self) -> pd.DataFrame:
        """Return TS with a flare, in the standard search and the variability test (Figure 9)."""
        size = self.config.flares.performance.injected_trials
        standard, fixed = self._standard_and_fixed()

        def rows(sigma: float) -> Rows:
            rng = stream(self.config.seed, "flare distributions", repr(sigma))
            return [
                {"test": test, "sigma_t_days": sigma, "events": count, "ts": ratio.best.ts}
                for test, (injection, _) in self._tests(standard, fixed, sigma).items()
                for count in _SHOWN_COUNTS
                for ratio in injection.trials(rng, np.full(size, count))
            ]

        return self._table(rows, _SHORT_AND_LONG).assign(name=_name(standard))

    def variability_reach(self) -> pd.DataFrame:
        """Return the sensitivity and discovery potential of those same tests (Figure 10)."""
        standard, fixed = self._standard_and_fixed()
        nulls = {search.frame: self._null(search) for search in (standard, fixed)}

        def rows(sigma: float) -> Rows:
            return [
                {"test": test} | row
                for test, (injection, flare) in self._tests(standard, fixed, sigma).items()
                for row in self._strengths(
                    injection, nulls[flare.search.frame], flare.flares[0].gamma, sigma
                )
            ]

        durations = [max(d, SHORTEST_FLARE) for d in self.config.flares.performance.durations]
        return self._table(rows, sorted(set(durations))).assign(name=_name(standard))

    def _standard_and_fixed(self) -> tuple[FlareSearch, FlareSearch]:
        """Return the standard and the time-only search at the source of highest steady TS."""
        steady = self.sample.steady
        best = max(stage_sources(self.config), key=lambda s: steady.search(s).observed().best.ts)
        search = self.sample.search(best)
        return search, search.on_fixed_sky(SHORTEST_FLARE)

    def _tests(
        self, standard: FlareSearch, fixed: FlareSearch, sigma: float
    ) -> dict[str, tuple[Injector, FlareInjection]]:
        """Return each test's injector, and the flare injection that it is built on."""
        added = {f"standard, γ = {g:g}": self._injection(standard, g, sigma) for g in _INDICES}
        moved = self._injection(fixed, fixed.steady.observed().best.gamma, sigma)
        tests: dict[str, tuple[Injector, FlareInjection]] = {k: (v, v) for k, v in added.items()}
        return tests | {"variability": (MovedEvents(moved), moved)}

    def _search_at(self, dec_deg: float) -> FlareSearch:
        return self.sample.search(Source(f"δ = {dec_deg:g}°", np.pi, math.radians(dec_deg)))

    def _null(self, search: FlareSearch) -> NullDistribution:
        keys = scramble_keys(self.config.seed, self.config.flares.trials, "flare performance")
        return NullDistribution(search.background(keys)[0])

    def _injection(
        self, search: FlareSearch, gamma: float, sigma: float, count: int = 1
    ) -> FlareInjection:
        detector = self.sample.steady.detector
        flares = [
            Flare(ns=0.0, gamma=gamma, t0=time_at(detector, peak), sigma=sigma)
            for peak in _PEAKS[count]
        ]
        return FlareInjection(search, flares, stage_query(self.config).simulator)

    def _strengths(
        self, injection: Injector, null: NullDistribution, gamma: float, sigma: float
    ) -> Rows:
        rng = stream(self.config.seed, "flare reach", repr((gamma, sigma)))
        signal = SignalTrials(injection, null, rng, self.config.flares.precision, _MOST_INJECTED)
        found = {
            "sensitivity": signal.sensitivity(),
            "discovery_5sigma": signal.discovery_potential(5),
        }
        labels = {"gamma": gamma, "sigma_t_days": sigma}
        return [labels | {"quantity": name} | asdict(one) for name, one in found.items()]

    def _table[T](self, rows: Callable[[T], Rows], cases: Sequence[T]) -> pd.DataFrame:
        table = pd.DataFrame([row for part in mapped(rows, cases, self.cores) for row in part])
        return table.rename(columns={"flux": "fluence_1tev"})


def _name(search: FlareSearch) -> str:
    return search.steady.signal.sources[0].name
