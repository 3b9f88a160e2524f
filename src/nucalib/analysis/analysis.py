"""Samples, sources, priors and a selection: all that a method needs besides the events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nucalib.analysis.configured import configured_sky, selection_around
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.analysis.queries.model_query import implied_normalisation
from nucalib.analysis.queries.query import Query
from nucalib.analysis.sample import Sample
from nucalib.analysis.significance.p_values import is_testable
from nucalib.arrays import FloatArray
from nucalib.bayes import Model, Priors, build_model
from nucalib.bayes.model import Pooling
from nucalib.config import Config
from nucalib.config.physics import PriorsConfig
from nucalib.detector import Events, Selection
from nucalib.detector.cleaning import listed_cut
from nucalib.errors import InputError
from nucalib.simulate.real_sky import MeasuredBackground, RealSky
from nucalib.sky import SkyModel, Source

# The background's smoothing blurs a sharp cut in log Ê over this much.
_EDGE_DEX = 0.25


@dataclass(frozen=True, eq=False)
class Analysis:
    """The `sources` that are sought in a `sample`, with the `config`'s priors and selection.

    `sky` has the shapes of all fluxes. With a `pooling`, the sources are fitted and tested as one
    list. With `hides_sources`, the background is estimated from the events away from them.
    `priors` take the place of the config's for the sources that they name.
    """

    sample: Sample
    sources: tuple[Source, ...]
    config: Config
    sky: SkyModel
    pooling: Pooling | None = None
    hides_sources: bool = True
    priors: Mapping[str, PriorsConfig] = field(default_factory=dict)

    @classmethod
    def read(cls, query: Query, pooling: Pooling | None = None) -> Self:
        """Return what a command is asked to analyse."""
        sources, config = query.sources(), query.study_config()
        return cls.of(Sample.read(query, config), sources, config, pooling)

    @classmethod
    def of(
        cls,
        sample: Sample,
        sources: Sequence[Source],
        config: Config,
        pooling: Pooling | None = None,
    ) -> Self:
        """Return the analysis, whose cut on Ê lies well above any that the events already have."""
        cut = listed_cut(sample.real_sky.events)
        if cut and (lowest := 10 ** (cut + _EDGE_DEX)) > config.selection.min_energy_reco:
            selection = config.selection.model_copy(update={"min_energy_reco": lowest})
            config = config.model_copy(update={"selection": selection})
        sky = configured_sky(config, sample.detector.site)
        return cls(sample, tuple(sources), config, sky, pooling)

    @property
    def source(self) -> Source:
        """The first source, which is the only one unless there is a `pooling`."""
        return self.sources[0]

    def only(self, sources: Sequence[Source], pooling: Pooling | None = None) -> Self:
        """Return the same analysis of other sources."""
        return replace(self, sources=tuple(sources), pooling=pooling)

    def changed(self, **settings: Any) -> Self:
        """Return the same analysis with other values of the config's top-level keys."""
        return replace(self, config=self.config.model_copy(update=settings))

    def on(self, sky: RealSky) -> Self:
        """Return the same analysis of other events, from which it estimates its background anew."""
        return replace(self, sample=replace(self.sample, observed=sky))

    @cached_property
    def selection(self) -> Selection:
        """The sources' regions within the sample's footprint, and the cut on Ê."""
        return selection_around(self.sources, self.config.selection).within(self.sample.footprint)

    @cached_property
    def events(self) -> Events:
        """The observed events that pass the selection."""
        sky = self.sample.real_sky
        south, north = self.selection.region.dec_range
        band = sky.events[sky.in_window & (sky.events.dec >= south) & (sky.events.dec <= north)]
        return band[self.selection.passes(band)]

    @cached_property
    def model(self) -> Model:
        """The Bayesian model with the priors of detection."""
        return self._model(self._priors, self.background)

    @cached_property
    def interval_model(self) -> Model:
        """The model that estimates come from, which is `model` itself if nothing differs.

        It has the priors of `Priors.for_intervals`. On a short ring of declination, its background
        is estimated without the sources' fitted events.
        """
        priors = [own.for_intervals(self.pooling or "independent") for own in self._priors]
        if short := self.on_short_rings:
            sky, likelihood = self.sample.real_sky, self.config.likelihood
            own = self._own_events(short)
            return self._model(priors, sky.background_without(self.selection, likelihood, *own))
        return self.model if priors == self._priors else self._model(priors, self.background)

    @property
    def on_short_rings(self) -> list[Source]:
        """The sources that hiding leaves in their background: near a pole, or in a cut-out."""
        if not (self._is_measured and self.hides_sources):
            return []
        is_short = self.sample.footprint.has_short_ring
        return [source for source in self.sources if is_short(source.dec) and is_testable(source)]

    def priors_of(self, source: Source) -> PriorsConfig:
        if source.name in self.priors:
            return self.priors[source.name]
        own = self.config.source_priors.get(source.name)
        return self.config.priors.changed(implied_normalisation(own)) if own else self.config.priors

    def require_fittable(self) -> None:
        """Refuse, before any long work, a source that its priors or its background rule out."""
        if unknown := self.config.source_priors.keys() - {source.name for source in self.sources}:
            raise InputError(f"Config key source_priors.{min(unknown)} names none of the sources.")
        decs, radius = np.sort(self.sample.real_sky.events.dec), self.selection.region.radius
        for source in self.sources:
            self.sample.footprint.require(source.name, source.ra, source.dec)
            if not np.ptp(np.searchsorted(decs, [source.dec - radius, source.dec + radius])):
                raise InputError(f"The data hold no events at the declination of {source.name}.")
            self.sky.spectrum_at_earth(source)
            if self.priors_of(source).normalisation == "luminosity":
                self.sky.energy_flux_per_luminosity(source)
            if self.config.background == "model":
                site = self.sample.detector.site
                site.require_sight(source.name, source.dec, "use --background data")

    @property
    def _is_measured(self) -> bool:
        return self.config.background == "data" and self.sample.observed is not None

    @cached_property
    def _priors(self) -> list[Priors]:
        return [Priors.from_config(self.priors_of(source)) for source in self.sources]

    @cached_property
    def background(self) -> MeasuredBackground | None:
        """The background as estimated from the events, or None if it is modelled."""
        if not self._is_measured:
            return None
        sky = self.sample.real_sky
        return sky.background(self.selection, self.config.likelihood, self.hides_sources)

    def _model(self, priors: list[Priors], measured: MeasuredBackground | None) -> Model:
        first = self.source
        for source in self.sources:
            if source.spectrum is not first.spectrum or source.time != self.sample.window:
                raise InputError(
                    f"{source.name} must have its sample's time window, and the spectrum of the "
                    "sources that it is fitted with."
                )
        return build_model(
            self.sample.detector,
            replace(self.sky, source_spectrum=first.spectrum) if first.spectrum else self.sky,
            self.selection,
            self.sources,
            priors,
            self.pooling or "independent",
            likelihood=self.config.likelihood,
            measured=measured,
        )

    def _own_events(self, sources: Sequence[Source]) -> tuple[Events, FloatArray]:
        """Events of the whole seasons, and the probability that each is one of these sources'.

        The background rests on all times, so a source is fitted outside the window too.
        """
        sky, seasons, flares = self.sample.real_sky, self.sample.seasons, {}
        if not sky.in_window.all():
            share = sky.detector.livetime / seasons.livetime
            times = sky.events.mjd[sky.in_window]

            def box(events: Events) -> FloatArray:
                return np.asarray(np.isin(events.mjd, times) / share)

            flares = {source.name: [box] for source in sources}
            always, whole = np.ones_like(sky.in_window), np.ones_like(sky.share)
            sky = replace(sky, detector=seasons, in_window=always, share=whole)
        cut = self.selection.log_energy_min
        own = Neighbourhood(sky, sources[0], sources[1:], cut, flares).together.skies.neighbours
        assert own is not None
        return own.events, own.probability.sum(axis=1)
