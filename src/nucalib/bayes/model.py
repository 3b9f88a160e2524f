"""The hierarchical model of one region: its components, parameters and priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.mixture import Component, Mixture, Reach
from nucalib.bayes.priors import Pool, Prior, normal_quantile, pooled_log_density
from nucalib.bayes.table_response import TableResponse
from nucalib.config.physics import Normalisation
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.likelihood import folding
from nucalib.detector.likelihood.choice import Likelihood
from nucalib.errors import InputError
from nucalib.simulate.real_sky import MeasuredBackground
from nucalib.simulate.reconstruction import CALIBRATED, Miscalibration
from nucalib.sky import Backgrounds, SkyModel, Source
from nucalib.sky.declination_table import DeclinationTable
from nucalib.sky.spectra import PowerLaw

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
    The table likelihood comes with a `table`, and with it the energy and angular scales.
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
    table: TableResponse | None

    @property
    def detector(self) -> Detector:
        return self.likelihood.detector

    @property
    def scale_columns(self) -> dict[str, int]:
        """The columns of theta that hold the logarithms of free scales, by name."""
        return self.table.scales.columns if self.table else {}

    @cached_property
    def nuisance_columns(self) -> list[int]:
        """The columns of the backgrounds and of the scales."""
        backgrounds = self.components[len(self.sources) :]
        return [*(n for c in backgrounds for n in (c.norm, *c.shape)), *self.scale_columns.values()]

    @cached_property
    def pool_of(self) -> dict[int, Pool]:
        """The population of each column of theta that is drawn from one."""
        return {member: pool for pool in self.pools for member in pool.members}

    def log_prior(self, theta: FloatArray) -> FloatArray:
        """Return the log prior density of each row of theta, up to a constant."""
        return np.asarray(sum(self.log_prior_of(c, x, theta) for c, x in enumerate(theta.T)))

    def log_prior_of(self, column: int, value: FloatArray, theta: FloatArray) -> FloatArray:
        """Return one column's log prior, given the rest of `theta`; arrays broadcast."""
        if (pool := self.pool_of.get(column)) is None:
            return self.priors[column].log_density(value)
        mean, log_spread = theta[..., pool.mean], theta[..., pool.log_spread]
        return pooled_log_density(value, mean, log_spread, self.priors[column])

    def draw_prior(self, rng: np.random.Generator, count: int) -> FloatArray:
        """Return `count` draws from the prior, as theta[draw, parameter]."""
        levels = rng.random((len(self.priors), count))
        theta = np.column_stack([p.quantile(u) for p, u in zip(self.priors, levels, strict=True)])
        for column, pool in self.pool_of.items():
            mean, spread = theta[:, pool.mean], np.exp(theta[:, pool.log_spread])
            bounds = self.priors[column].low, self.priors[column].high
            theta[:, column] = normal_quantile(levels[column], mean, spread, *bounds)
        return theta

    def backgrounds(self, theta: FloatArray) -> Backgrounds:
        """Return Φ_d, γ_d, Φ_a and the atmosphere's tilt in one row of theta."""
        diffuse, atmospheric = self.components[-2:]
        tilt = 0.0
        if emission := atmospheric.emission:
            spectrum = emission.fixed_at(theta[list(atmospheric.shape)])
            assert isinstance(spectrum, PowerLaw)
            tilt = -float(spectrum.index)
        return Backgrounds(
            diffuse_flux=np.exp(theta[diffuse.norm]),
            diffuse_index=theta[diffuse.shape[0]],
            atmospheric_flux=np.exp(theta[atmospheric.norm]),
            atmospheric_tilt=tilt,
        )

    def miscalibration(self, theta: FloatArray) -> Miscalibration:
        """Return the energy and angular scales in one row of theta."""
        return self.table.scales.miscalibration(theta) if self.table else CALIBRATED

    def atmospheric_rows(self, events: Events, rows: FloatArray) -> FloatArray:
        """Return the atmospheric rate [event, cell] at Φ_a = 1, from the events' `sky_rows`."""
        return rows * self.atmosphere.at(np.sin(events.dec))

    def mixture(self, events: Events) -> Mixture:
        """Return the likelihood of events, all of which have passed the model's selection."""
        if self.table:
            reaches = [self.table.source_reach(events, source) for source in self.sources]
        else:
            reaches = [Reach(*folding.source_rows(self.detector, events, s)) for s in self.sources]
        everyone = np.arange(len(events))
        if self.measured is not None:
            reaches.append(Reach(everyone, self.measured.estimate.rate(events)[:, None]))
        elif self.table:
            reaches += self.table.sky_reaches(events)
        else:
            rows = self.likelihood.sky_rows(events)
            atmospheric = np.vecdot(rows, self.atmosphere.at(np.sin(events.dec)))
            reaches += [Reach(everyone, rows), Reach(everyone, atmospheric[:, None])]
        if not reaches[-1].rows.any(axis=1).all():
            raise InputError("An event lies where the detector's effective area is zero.")
        return Mixture(self.components, tuple(reaches), len(events))
