"""The hierarchical model of one region: its components, parameters and priors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.bayes.mixture import Component, Mixture, Reach
from nucalib.bayes.priors import Pool, Prior, Priors, normal_quantile, pooled_log_density
from nucalib.detector import Detector, Events, Selection
from nucalib.detector.likelihoods import Likelihood, LikelihoodName, likelihood_of
from nucalib.errors import InputError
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

    `components` are the sources, the diffuse flux and the atmosphere, in that order. There is a
    prior for each column of theta; that of a pool's member only guides the sampler.
    """

    likelihood: Likelihood
    sky: SkyModel
    selection: Selection
    sources: tuple[Source, ...]
    components: tuple[Component, ...]
    priors: tuple[Prior, ...]
    groups: tuple[Group, ...]
    pools: tuple[Pool, ...]
    atmosphere: DeclinationTable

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
            theta[:, column] = normal_quantile(levels[column], mean, spread, self.priors[column])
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
        everyone, rows = np.arange(len(events)), self.likelihood.sky_rows(events)
        atmospheric = np.vecdot(rows, self.atmosphere.at(np.sin(events.dec)))
        if not atmospheric.all():
            raise InputError("An event lies where the detector's effective area is zero.")
        reaches += [Reach(everyone, rows), Reach(everyone, atmospheric[:, None])]
        return Mixture(self.components, tuple(reaches), len(events))


def build_model(
    detector: Detector,
    sky: SkyModel,
    selection: Selection,
    sources: Sequence[Source],
    priors: Priors,
    pooling: Pooling = "independent",
    source_priors: Sequence[tuple[Prior, Prior]] | None = None,
    likelihood: LikelihoodName = "rayleigh",
) -> Model:
    """The model of one source or many.

    Their luminosities and indices are `independent`, `shared` by all, or drawn from a population
    whose means and spreads are inferred (`partial`). Independent sources may each have their own
    priors on log luminosity and index, in `source_priors`.
    """
    if source_priors is not None and pooling != "independent":
        raise InputError("A prior for each source needs independent sources.")
    response = likelihood_of(detector, likelihood)
    common = (priors.luminosity, priors.index)
    if pooling == "partial":
        common = (
            _marginal(priors.luminosity, priors.luminosity_spread),
            _marginal(priors.index, priors.index_spread),
        )
    edges = detector.log_energy_edges
    pairs = source_priors or [common] * (1 if pooling == "shared" else len(sources))
    columns = [prior for pair in pairs for prior in pair]
    components = [
        _source(response, sky, selection, source, column=0 if pooling == "shared" else 2 * number)
        for number, source in enumerate(sources)
    ]
    atmosphere = sky.atmospheric_cell_intensity(edges)
    components += [
        Component(
            "diffuse",
            norm=len(columns),
            shape=(len(columns) + 1,),
            cell_flux=lambda shape: sky.diffuse_cell_intensity(edges, shape[:, 0]),
            exposure=response.sky_exposure(selection),
            spectrum=sky.diffuse_spectrum,
        ),
        Component(
            "atmospheric",
            norm=len(columns) + 2,
            shape=(),
            cell_flux=lambda shape: np.ones((len(shape), 1)),
            exposure=response.sky_exposure(selection, atmosphere).sum(keepdims=True),
        ),
    ]
    columns += [priors.diffuse_flux, priors.diffuse_index, priors.atmospheric_flux]
    pools = []
    if pooling == "partial":
        pools = [Pool(len(columns) + 2 * k, tuple(range(k, 2 * len(sources), 2))) for k in (0, 1)]
        columns += [priors.luminosity, priors.luminosity_spread, priors.index, priors.index_spread]
    for component in components:
        if not component.count_per_norm(np.full((1, len(component.shape)), 2.0))[0] > 0:
            raise InputError(
                f"The detector has no response to {component.name} here; check the position, "
                "the spectrum's bounds and the cut on energy."
            )
    return Model(
        response,
        sky,
        selection,
        tuple(sources),
        tuple(components),
        tuple(columns),
        _groups(components, columns),
        tuple(pools),
        atmosphere,
    )


def _groups(components: list[Component], priors: list[Prior]) -> tuple[Group, ...]:
    centre = np.array([[prior.centre for prior in priors]])
    members: dict[int, list[int]] = {component.norm: [] for component in components}
    for number in np.argsort([-c.log_count(centre)[0] for c in components], kind="stable"):
        members[components[number].norm].append(int(number))
    return tuple(
        Group(tuple(own), norm, shape, by_count=bool(shape) and priors[norm].spread > 1)
        for norm, own in members.items()
        for shape in [components[own[0]].shape]
    )


def _marginal(mean: Prior, log_spread: Prior) -> Prior:
    """Roughly the prior of a population's member, over all means and spreads."""
    return replace(mean, width=float(np.hypot(mean.width, np.exp(log_spread.centre))))


def _source(
    response: Likelihood, sky: SkyModel, selection: Selection, source: Source, column: int
) -> Component:
    edges = response.detector.log_energy_edges
    return Component(
        source.name,
        norm=column,
        shape=(column + 1,),
        cell_flux=lambda shape: sky.source_cell_flux(source, edges, shape[:, 0]),
        exposure=response.source_exposure(selection, source),
        spectrum=sky.spectrum_at_earth(source),
        by_energy=True,
    )
