"""The skies of a user's own analysis: scrambles of its events, with or without sources."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.sources import Group, fitted_groups
from nucalib.analysis.neighbours.finding import find_neighbours
from nucalib.analysis.significance.p_values import AT_POLE, is_testable
from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.background.estimate import EventCensus
from nucalib.detector.cleaning import listed_cut
from nucalib.errors import InputError
from nucalib.frequentist.search import WHOLE_SKY
from nucalib.simulate import ATMOSPHERIC, SimulatedEvents, SourceSimulator, stream
from nucalib.simulate.null_skies import NullSkies, Placed, fixed_reach
from nucalib.simulate.real_sky import window_share
from nucalib.simulate.scramble import calendar_of, scrambled_mjd, scrambled_ra
from nucalib.sky import Source
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import NearEvents, Skies, true_world


@dataclass(frozen=True, eq=False)
class ScrambledSkies(Skies):
    """Each sky is analysed as the observed one is, with a background that is estimated anew."""

    def empty_sky(self, rng: np.random.Generator) -> NearEvents:
        return self.scramble(rng.integers(2**64, dtype=np.uint64))

    def scramble(self, key: np.uint64, placed: Placed | None = None) -> NearEvents:
        """Return the sky of `NullSkies` with this key, and the events outside its window too."""
        sky, batch = (
            self.analysis.sample.real_sky,
            self._whole_seasons.draw(np.array([key]), placed),
        )
        events, rows = batch.events, batch.row
        in_window = scrambled_ra(~key, rows) < 2 * np.pi * sky.share[events.season]
        if placed is not None:
            in_window |= np.isin(rows, placed.row)
        if self.analysis.sample.live_window:
            mjd = scrambled_mjd(
                key ^ np.uint64(1 << 63), rows, events.season, calendar_of(sky.detector)
            )
            events = replace(events, mjd=np.where(in_window, mjd, events.mjd))
        return NearEvents(
            **vars(events),
            component=np.full(rows.size, ATMOSPHERIC),
            log_energy_true=np.full(rows.size, np.nan),
            row=rows,
            in_window=in_window,
        )

    def _sky(
        self, number: int, rng: np.random.Generator, theta: FloatArray, counts: IntArray | None
    ) -> tuple[Analysis, SimulatedEvents]:
        """All sources of a list get the same scramble, so that their correlations count."""
        seed, model = self.analysis.config.seed, self.world.model
        parts = [self.empty_sky(stream(seed, self.scenario.content, number, "scramble"))]
        for k, (source, component) in enumerate(zip(model.sources, model.components, strict=False)):
            if np.isnan(theta[component.norm]):
                continue
            flux = component.flux(theta[None])[0]
            if counts is None:
                own = self._simulator.poisson_signal(rng, source, flux, k)
            else:
                selected = replace(self._simulator, selection=model.selection)
                own = selected.fixed_signal(rng, source, flux, counts[k], k)
            new, always = np.full(len(own), -1), np.ones(len(own), bool)
            parts.append(NearEvents(**vars(own), row=new, in_window=always))
        return self._analysed(NearEvents.concatenate(parts))

    def _analysed(self, near: NearEvents) -> tuple[Analysis, SimulatedEvents]:
        sky = self.analysis.sample.real_sky
        if len(signal := near[near.row < 0]):  # a real source is in the background's histograms too
            sky = replace(sky, census=sky.census.without(signal, -np.ones(len(signal))))
        if self.analysis.sample.live_window:
            sky = replace(sky, share=self._share(near, sky.census))
        if np.isnan(sky.events.mjd[0]):  # or times would give a source's events away
            near = replace(near, mjd=np.full(len(near), np.nan))
        analysis = self.analysis.on(replace(sky, events=near, in_window=near.in_window))
        return analysis, near[near.in_window & self.analysis.selection.passes(near)]

    def _share(self, near: NearEvents, census: EventCensus) -> FloatArray:
        """The window's rate counts this sky's events, and as many elsewhere as are expected."""
        sample, size = self.analysis.sample, census.season_sizes.size
        listed, seen = (np.bincount(near.season, w, size) for w in (None, near.in_window))
        seen = seen + (census.season_sizes - listed) * sample.real_sky.share
        seasons = zip(sample.detector.seasons, sample.seasons.seasons, strict=True)
        return window_share(
            np.array([a.uptime.days / b.uptime.days for a, b in seasons]), seen, census
        )

    @cached_property
    def _whole_seasons(self) -> NullSkies:
        """On a short ring, estimates need every event; otherwise those in the regions do."""
        analysis, sky = self.analysis, self.analysis.sample.real_sky
        needs_all = self.scenario.kind == "injected" and analysis.on_short_rings
        radius = np.pi if needs_all else analysis.selection.region.radius
        whole = replace(sky, share=np.ones_like(sky.share))
        return NullSkies(whole, analysis.sources, fixed_reach(radius), -np.inf)

    @cached_property
    def _simulator(self) -> SourceSimulator:
        sample = self.analysis.sample
        everywhere = replace(WHOLE_SKY, log_energy_min=listed_cut(sample.real_sky.events))
        return SourceSimulator(
            sample.detector, everywhere.within(sample.footprint), self.world.kind
        )


def tested_groups(analysis: Analysis) -> list[tuple[Analysis, tuple[int | None, ...]]]:
    """Return the sources that `nucalib fit` fits together in an empty sky, and which it tests.

    A source at a pole has no test. A joint fit also tests its whole list, whose place is None.
    """
    sources, nothing = analysis.sources, np.zeros(len(analysis.sources))
    groups = fitted_groups(find_neighbours(sources, nothing, nothing))
    if analysis.pooling:
        everyone = tuple(range(len(sources)))
        is_shared = analysis.pooling == "shared"
        joint = Group(everyone, () if is_shared else everyone, analysis.pooling)
        groups = [joint, *groups] if is_shared else [joint]
    tested = []
    for group in groups:
        own = [k for k in group.reported if is_testable(sources[k], analysis.sample.real_sky)]
        places = (*[None] * bool(group.pooling), *map(group.members.index, own))
        if places:
            tested.append(
                (analysis.only([sources[k] for k in group.members], group.pooling), places)
            )
    if not tested:
        raise InputError(f"There is nothing to calibrate: {AT_POLE}.")
    return tested


def without_ranks(analysis: Analysis) -> list[Source]:
    """Return the sources whose scrambles hold too few events to pass for Poisson draws."""
    is_short = analysis.sample.footprint.has_short_ring
    return [s for s in analysis.sources if analysis.config.background == "data" and is_short(s.dec)]


def analysis_skies(analysis: Analysis, scenario: Scenario) -> list[Skies]:
    """Return a scenario's skies for each of the `tested_groups`.

    In a joint analysis, sources are injected into the list as a whole. Skies from the prior test
    the inference, and so have the very background that the fit assumes.
    """
    assert analysis.config.analysis is not None
    is_scrambled = analysis.config.analysis.skies == "scrambled"
    found = []
    for group, places in tested_groups(analysis):
        if analysis.pooling and scenario.kind in ("injected", "prior"):
            if places[0] is not None:
                continue
            places = (None,)
        if scenario.kind == "prior":
            ideal = replace(group, hides_sources=False).changed(simulator="matched")
            alone = [ideal if k is None else ideal.only([ideal.sources[k]]) for k in places]
            found += [
                Skies(one, scenario, true_world(one), (None if group.pooling else 0,))
                for one in alone
                if not without_ranks(one)
            ]
        else:
            kind = ScrambledSkies if is_scrambled else Skies
            found.append(kind(group, scenario, true_world(group.only(group.sources)), places))
    return found
