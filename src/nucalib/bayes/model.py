"""The hierarchical model of one region: its components, parameters and priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.ang_err import AngErrRatio
from nucalib.bayes.mixture import Component, Mixture, Reach
from nucalib.bayes.priors import Pool, Prior, normal_quantile, pooled_log_density
from nucalib.config.physics import Normalisation
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.likelihoods import Likelihood
from nucalib.errors import InputError
from nucalib.simulate.real_sky import MeasuredBackground
from nucalib.sky import Backgrounds, SkyModel, Source
from nucalib.sky.declination_table import DeclinationTable

type Pooling = Literal["independent", "shared", "partial"]


@dataclass(frozen=True)
class Group:
    """Components that share their parameters, with the one that leads them first.

    Data constrain an expected count, whatever the index. So where the prior leaves the
    normalisation free, `by_count` has the sampler move the leader's log count in its place.
    """

    members: tuple[int, ...]
    norm: int
    shape: tuple[int, ...]
    by_count: bool


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that does not depend on the events, so that one model fits many skies.

    `components` are the sources, and then either the diffuse flux and the atmosphere or the one
    `measured` background. There is a prior for each column of theta; that of a pool's member only
    guides the sampler. `normalisation` is the first source's, and so that of all pooled ones.
    """

    likelihood: Likelihood
    sky: SkyModel
    selection: Selection
    sources: tuple[Source, ...]
    components: tuple[Component, ...]
    priors: tuple[Prior, ...]
    groups: tuple[Group, ...]
    pools: tuple[Pool, ...]
    normalisation: Normalisation
    atmosphere: DeclinationTable
    measured: MeasuredBackground | None

    @property
    def detector(self) -> Detector:
        return self.likelihood.detector

    @cached_property
    def pool_of(self) -> dict[int, Pool]:
        return {member: pool for pool in self.pools for member in pool.members}

    def log_prior(self, theta: FloatArray) -> FloatArray:
        """Up to a constant."""
        return np.asarray(sum(self.log_prior_of(c, x, theta) for c, x in enumerate(theta.T)))

    def log_prior_of(self, column: int, value: FloatArray, theta: FloatArray) -> FloatArray:
        """One column's prior, given the others at `theta[..., column]`; arrays broadcast."""
        if (pool := self.pool_of.get(column)) is None:
            return self.priors[column].log_density(value)
        mean, log_spread = theta[..., pool.mean], theta[..., pool.log_spread]
        return pooled_log_density(value, mean, log_spread, self.priors[column])

    def draw_prior(self, rng: np.random.Generator, count: int) -> FloatArray:
        """Rows of theta."""
        levels = rng.random((len(self.priors), count))
        theta = np.column_stack([p.quantile(u) for p, u in zip(self.priors, levels, strict=True)])
        for column, pool in self.pool_of.items():
            mean, spread = theta[:, pool.mean], np.exp(theta[:, pool.log_spread])
            bounds = self.priors[column].low, self.priors[column].high
            theta[:, column] = normal_quantile(levels[column], mean, spread, *bounds)
        return theta

    def backgrounds(self, theta: FloatArray) -> Backgrounds:
        """The backgrounds of one row of theta."""
        diffuse, atmospheric = self.components[-2:]
        return Backgrounds(
            np.exp(theta[diffuse.norm]), theta[diffuse.shape[0]], np.exp(theta[atmospheric.norm])
        )

    def atmospheric_rows(self, events: Events, rows: FloatArray) -> FloatArray:
        """The atmospheric rate [event, cell] at Φ_a = 1, from the events' `sky_rows`."""
        return rows * self.atmosphere.at(np.sin(events.dec))

    def mixture(self, events: Events) -> Mixture:
        """The likelihood of events, all of which have passed the model's selection."""
        reaches = [Reach(*self.likelihood.source_rows(events, source)) for source in self.sources]
        everyone = np.arange(len(events))
        if self.measured is not None:
            fixed_shape = self.measured.estimate.rate(events)
            for number, ratio in enumerate(self._ang_err_ratios):
                near = reaches[number].events
                reaches[number] = Reach(near, reaches[number].rows * ratio(events[near]))
        else:
            rows = self.likelihood.sky_rows(events)
            reaches.append(Reach(everyone, rows))
            fixed_shape = np.vecdot(rows, self.atmosphere.at(np.sin(events.dec)))
        if not fixed_shape.all():
            raise InputError("An event lies where the detector's effective area is zero.")
        reaches.append(Reach(everyone, fixed_shape[:, None]))
        return Mixture(self.components, tuple(reaches), len(events))

    @cached_property
    def _ang_err_ratios(self) -> list[AngErrRatio]:
        """One for each source; the paper's likelihood has none, as it takes AngErr as given."""
        if self.measured is None or self.likelihood.name != "table":
            return []
        sky, region = self.measured.sky, self.selection.region
        return [AngErrRatio.of(sky.detector, sky.events, source, region) for source in self.sources]
