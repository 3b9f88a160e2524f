"""The flare search of a source whose neighbours, steady or flaring, are part of its background."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from nucalib.analysis.neighbours.blend import Blend, LightCurve
from nucalib.arrays import FloatArray
from nucalib.detector import Events
from nucalib.frequentist.flares import Flare, FlareRatio, FlareSearch
from nucalib.frequentist.flares.climb import Near
from nucalib.frequentist.flares.live_time import CUT_IN_SIGMA
from nucalib.simulate.null_skies import Keys, SkyBatch
from nucalib.simulate.scramble import scrambled_mjd


@dataclass(frozen=True)
class GaussianLightCurve:
    """A flare's rate over its mean: exp(−z² / 2) / `exposure`, with z = (t − t₀) / σ_T."""

    flare: Flare
    exposure: float

    def __call__(self, events: Events) -> FloatArray:
        z = (events.mjd - self.flare.t0) / self.flare.sigma
        return np.asarray(np.exp(-0.5 * z**2) * (abs(z) < CUT_IN_SIGMA) / self.exposure)


def light_curves(ratio: FlareRatio) -> list[LightCurve]:
    """Return the light curves of a source's best-fit flares; none if its TS is 0."""
    flares = ratio.best.flares if ratio.best.ts > 0 else ()
    return [GaussianLightCurve(flare, ratio.exposure(flare)) for flare in flares]


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendedFlareSearch(FlareSearch):
    """The `blend` adds to the background's density. In a scramble its events keep their times."""

    blend: Blend

    @classmethod
    def of(cls, search: FlareSearch, blend: Blend) -> Self:
        """Return `search` with the blend's sources in its background and its scrambles."""
        skies = replace(
            blend.skies,
            sources=search.steady.signal.sources,
            reach=search.steady.signal.likelihood.search_radius,
            calendar=search.sample.calendar,
        )
        return cls(search.sample, search.steady, search.settings, blend=replace(blend, skies=skies))

    def density(self, events: Events, steady: FloatArray) -> FloatArray:
        rate = super().density(events, self.blend.background.rate(events)) + self.blend.rate(events)
        # The blend always has the table's factor for AngErr, which the search may lack.
        if (likelihood := self.steady.signal.likelihood.name) != self.blend.background.likelihood:
            own = replace(self.blend.background, likelihood=likelihood)
            rate *= own.density(events) / self.blend.background.density(events)
        return np.asarray(rate / self.sample.steady.season_sizes[events.season])

    def scrambled_near(self, keys: Keys) -> Iterator[Near]:
        skies = self.blend.skies
        for batch in skies.batches(keys) if self.frame == "local" else self._fixed_skies(keys):
            size = len(batch.events)
            found = self.candidates_among(batch.events, np.ones(size), np.arange(size))
            for first, stop in pairwise(np.searchsorted(found.number, batch.starts)):
                yield self.near(found[first:stop], found.mjd[first:stop])

    def _fixed_skies(self, keys: Keys) -> Iterator[SkyBatch]:
        """Every event keeps its direction, and all but the neighbours' get new times."""
        real, neighbours = self.blend.skies.observed(), self.blend.skies.neighbours
        assert neighbours is not None
        for key in keys:
            mjd = scrambled_mjd(key, real.row, real.events.season, self.sample.calendar)
            kept = np.isin(real.row, neighbours.turned(np.array([key])).row)
            yield replace(
                real, events=replace(real.events, mjd=np.where(kept, real.events.mjd, mjd))
            )
