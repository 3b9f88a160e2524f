"""The models of sources in a release's own events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from nucalib.analysis.configured import configured_sky, selection_around
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.analysis.neighbours.blend import ring_background
from nucalib.analysis.neighbours.neighbourhood import Neighbourhood
from nucalib.analysis.queries.model_query import implied_normalisation
from nucalib.analysis.response_check import response_table
from nucalib.analysis.sample import ReleaseData
from nucalib.analysis.significance.p_values import is_testable
from nucalib.analysis.window import Window
from nucalib.arrays import FloatArray
from nucalib.bayes import Model, Priors, build_model
from nucalib.bayes.model import Pooling
from nucalib.config import Config
from nucalib.config.physics import PriorsConfig
from nucalib.detector import Detector, Events
from nucalib.detector.background.estimate import DataBackground
from nucalib.detector.cleaning import EventCounts, listed_cut
from nucalib.errors import InputError
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import SkyModel, Source

# The background's smoothing blurs a sharp cut in log Ê over this much.
_EDGE_DEX = 0.25


@dataclass(frozen=True, eq=False)
class RealData:
    """The events that a query selects, and the config that says how to fit them.

    `counts` are of the seasons that are used, which a `window` may be a part of. `notes` are those
    of `ReleaseData`.
    """

    config: Config
    sky: SkyModel
    real_sky: RealSky
    counts: EventCounts
    window: Window | None
    whole_seasons: Detector
    notes: list[str]

    @classmethod
    def of(cls, query: FitQuery, config: Config) -> Self:
        systematic = math.radians(config.ang_err_systematic)
        data = ReleaseData.read(query, config.seasons, systematic)
        detector, events = data.detector, data.events
        cut = listed_cut(events)
        if cut and (lowest := 10 ** (cut + _EDGE_DEX)) > config.selection.min_energy_reco:
            selection = config.selection.model_copy(update={"min_energy_reco": lowest})
            config = config.model_copy(update={"selection": selection})
        start = -math.inf if query.mjd_min is None else query.mjd_min
        stop = math.inf if query.mjd_max is None else query.mjd_max
        real_sky, window = RealSky.of(detector, events, start, stop), None
        if (start, stop) != (-math.inf, math.inf):
            window = Window.of(real_sky.detector, query.mjd_min, query.mjd_max)
        if (seasons := real_sky.detector.season_names) != detector.season_names:
            data = ReleaseData.read(query, seasons)
        sky = configured_sky(config, real_sky.detector.site)
        return cls(config, sky, real_sky, data.counts, window, detector.only(seasons), data.notes)

    @cached_property
    def response_check(self) -> pd.DataFrame:
        modelled = self.config if self.config.background == "model" else None
        sky = self.real_sky
        return response_table(self.whole_seasons, sky.events, modelled, sky.footprint)

    @cached_property
    def ring_background(self) -> DataBackground:
        return ring_background(self.real_sky, self.config.likelihood)

    def priors_of(self, source: Source) -> PriorsConfig:
        own = self.config.source_priors.get(source.name)
        return self.config.priors.changed(implied_normalisation(own)) if own else self.config.priors

    def on_short_rings(self, sources: Sequence[Source]) -> list[Source]:
        """Those that hiding would leave in their background: near a pole, or in a small cut-out."""
        near = (one for one in sources if self.real_sky.footprint.has_short_ring(one.dec))
        is_measured = self.config.background == "data"
        return [source for source in near if is_measured and is_testable(source)]

    def region(
        self,
        sources: Sequence[Source],
        pooling: Pooling = "independent",
        priors: PriorsConfig | None = None,
        for_intervals: bool = False,
    ) -> tuple[Model, Events]:
        """The model of these sources, and their events. `priors` replace the config's.

        `for_intervals` takes the priors that estimates come from, in place of those of detection,
        and a background without the fitted events of the sources `on_short_rings`.
        """
        selection = selection_around(list(sources), self.config.selection)
        measured = self.real_sky.background(selection, self.config.likelihood)
        if not measured.rows.size:
            raise InputError(f"The data hold no events at the declination of {sources[0].name}.")
        if for_intervals and (short := self.on_short_rings(sources)):
            own = self._own_events(short, selection.log_energy_min)
            measured = self.real_sky.background_without(selection, self.config.likelihood, *own)
        each = [Priors.from_config(priors or self.priors_of(source)) for source in sources]
        model = build_model(
            self.real_sky.detector,
            self.sky,
            measured.selection,
            sources,
            [own.for_intervals(pooling) for own in each] if for_intervals else each,
            pooling,
            likelihood=self.config.likelihood,
            measured=measured if self.config.background == "data" else None,
        )
        return model, measured.observed

    def _own_events(self, sources: Sequence[Source], cut: float) -> tuple[Events, FloatArray]:
        """Events of the whole seasons, and the probability that each is one of these sources'.

        The background rests on all times, so a source is fitted outside the window too.
        """
        sky, flares = self.real_sky, {}
        if not sky.in_window.all():
            share = sky.detector.livetimes.sum() / self.whole_seasons.livetimes.sum()
            times = sky.events.mjd[sky.in_window]

            def box(events: Events) -> FloatArray:
                return np.asarray(np.isin(events.mjd, times) / share)

            flares = {source.name: [box] for source in sources}
            always, whole = np.ones_like(sky.in_window), np.ones_like(sky.share)
            sky = replace(sky, detector=self.whole_seasons, in_window=always, share=whole)
        own = Neighbourhood(sky, sources[0], sources[1:], cut, flares).together.skies.neighbours
        assert own is not None
        return own.events, own.probability.sum(axis=1)

    def require_fittable(self, sources: Sequence[Source]) -> None:
        """Refuse, before any long work, a source that its priors or its background rule out."""
        if unknown := self.config.source_priors.keys() - {source.name for source in sources}:
            raise InputError(f"Config key source_priors.{min(unknown)} names none of the sources.")
        for source in sources:
            self.real_sky.footprint.require(source.name, source.ra, source.dec)
            self.sky.spectrum_at_earth(source)
            if self.priors_of(source).normalisation == "luminosity":
                self.sky.energy_flux_per_luminosity(source)
            if self.config.background == "model":
                site = self.real_sky.detector.site
                site.require_sight(source.name, source.dec, "use --background data")
