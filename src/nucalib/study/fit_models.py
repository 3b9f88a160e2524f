"""The models of sources in a release's own events, and what scrambles make of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nucalib.bayes import Model, Priors, build_model
from nucalib.bayes.bayes_factor import log_bayes_factor
from nucalib.bayes.model import Pooling
from nucalib.calibration.sequential import CountedP, counted_p_value
from nucalib.config import Config
from nucalib.config.physics import PriorsConfig
from nucalib.detector import Events
from nucalib.detector.cleaning import EventCounts
from nucalib.errors import InputError
from nucalib.parallel import mapped
from nucalib.simulate.real_sky import MeasuredBackground, RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import SkyModel, Source
from nucalib.study.fit_query import FitQuery
from nucalib.study.observatory import configured_data, configured_observatory, selection_around
from nucalib.study.query_config import implied_normalisation


@dataclass(frozen=True, eq=False)
class RealData:
    """The events that a query selects, and the config that says how to fit them."""

    config: Config
    sky: SkyModel
    real_sky: RealSky
    counts: EventCounts

    @classmethod
    def of(cls, query: FitQuery, config: Config) -> Self:
        detector, events, counts = configured_data(config)
        start = -math.inf if query.mjd_min is None else query.mjd_min
        stop = math.inf if query.mjd_max is None else query.mjd_max
        real_sky = RealSky.of(detector, events, start, stop)
        return cls(config, configured_observatory(config, real_sky.detector).sky, real_sky, counts)

    def priors_of(self, source: Source) -> PriorsConfig:
        own = self.config.source_priors.get(source.name)
        return self.config.priors.changed(implied_normalisation(own)) if own else self.config.priors

    def region(
        self,
        sources: Sequence[Source],
        pooling: Pooling = "independent",
        priors: PriorsConfig | None = None,
    ) -> tuple[Model, Events]:
        """The model of these sources, and their events. `priors` replace the config's."""
        measured = self.real_sky.background(selection_around(list(sources), self.config.selection))
        return self._model(sources, pooling, priors, measured), measured.observed

    def p_value(self, source: Source, query: FitQuery, cores: int = 1) -> CountedP:
        """How often scrambles reach the source's Bayes factor.

        Here the background is estimated from all events, and so is the same for every scramble.
        """
        selection = selection_around([source], self.config.selection)
        measured = self.real_sky.background(selection, away=False)
        statistic = log_bayes_factor(self._model([source], "independent", None, measured))

        def scrambled(keys: NDArray[np.uint64]) -> list[float]:
            return [statistic(measured.scramble(key)) for key in keys]

        def trials() -> Iterator[float]:
            """In growing rounds, so that stopping early wastes little."""
            keys = scramble_keys(query.seed, query.trials)
            ends = (100 * (2.0 if cores > 1 else 1.2) ** np.arange(70)).clip(max=keys.size)
            for part in filter(len, np.split(keys, ends.astype(int))):
                yield from chain(*mapped(scrambled, np.array_split(part, cores), cores))

        return counted_p_value(statistic(measured.observed), trials(), query.stop_early)

    def require_fittable(self, sources: Sequence[Source]) -> None:
        """Refuse, before any long work, a source that its priors or its background rule out."""
        if unknown := self.config.source_priors.keys() - {source.name for source in sources}:
            raise InputError(f"Config key source_priors.{min(unknown)} names none of the sources.")
        for source in sources:
            self.sky.spectrum_at_earth(source)
            if self.priors_of(source).normalisation == "luminosity":
                self.sky.energy_flux_per_luminosity(source)
            if self.config.background == "model":
                site = self.real_sky.detector.site
                site.require_sight(source.name, source.dec, "use --background data")

    def _model(
        self,
        sources: Sequence[Source],
        pooling: Pooling,
        priors: PriorsConfig | None,
        measured: MeasuredBackground,
    ) -> Model:
        if not measured.rows.size:
            raise InputError(f"The data hold no events at the declination of {sources[0].name}.")
        stated = [Priors.from_config(priors or self.priors_of(source)) for source in sources]
        if len({one.normalisation for one in stated}) > 1:
            raise InputError("The sources of a joint fit need the same priors.normalisation.")
        own = None
        if len(sources) > 1 and self.config.source_priors:
            spectrum = self.sky.source_spectrum
            free = [one.for_spectrum(spectrum) for one in stated]
            if any(fixed != free[0][1] for _, fixed in free):
                raise InputError("The sources of a joint fit need the same fixed parameters.")
            own = [[p.strength, *f.values()] for p, (f, _) in zip(stated, free, strict=True)]
        return build_model(
            *(self.real_sky.detector, self.sky, measured.selection, sources, stated[0]),
            *(pooling, own, self.config.likelihood),
            measured if self.config.background == "data" else None,
        )
