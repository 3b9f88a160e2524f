"""Upper limits on a source of a stated spectrum, from a prior that is flat in its flux.

With the spectrum fixed, the flux is proportional to n̄, whose posterior is

    p(n̄) ∝ ∫ dβ p(β) exp(−n̄ − B(β)) Π_i (n̄ s_i + b_i(β) + o_i),    n̄ ≥ 0.

s_i is the source's density at event i. b_i and B are the rate and the expected count of the
backgrounds, whose parameters β, with the scales, are integrated by Laplace's method. o_i is the
rate of the other sources; p(n̄) is averaged over the fit's draws of them. The limit is a quantile of
p(n̄). With no event it is −ln(1 − level): 2.303 events at 90%.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.integrate import simpson
from scipy.interpolate import CubicSpline

from nucalib.arrays import FloatArray
from nucalib.bayes.backgrounds import BackgroundPosterior, log_gaussian_integral, parabola_points
from nucalib.bayes.building import luminosity_measure
from nucalib.bayes.conditional import Conditional
from nucalib.bayes.fitting import Fit
from nucalib.bayes.mixture import Component, Mixture, Reach
from nucalib.bayes.model import Group, Model
from nucalib.bayes.quantities import component_quantities, source_flux
from nucalib.errors import InputError
from nucalib.sky import Spectrum
from nucalib.sky.emission import Emission, Measure
from nucalib.sky.spectra import PowerLaw, TabulatedSpectrum

INDICES = (2.0, 3.0)
_LABELS = ("name", "quantity", "spectrum", "gamma", "level")
_VALUES = (
    *("events", "flux_1tev", "pivot_energy_gev", "flux_pivot", "energy_lo_gev", "energy_hi_gev"),
    *("table_multiple", "luminosity"),
)
_DRAWS = 24
_COARSE_NODES, _FINE_NODES = 33, 129
# The grid of n̄ reaches to where each draw's log likelihood has fallen by this much.
_DEPTH = 20.0


def upper_limits(
    fit: Fit,
    bounds: tuple[float, float] | None = None,
    level: float = 0.9,
    indices: Sequence[float] = INDICES,
    sources: Sequence[int] | None = None,
) -> pd.DataFrame:
    """Return a row for each source and spectrum, whatever prior the fit had on its strength.

    The spectra are a power law for each of `indices` between `bounds` (GeV; by default those of the
    model's spectrum), and then the model's own if it is a table or has no free parameter. A family
    of tables is taken at its median parameter. `sources` are places in the model's list; by default
    all. Under `shared` pooling the limit is on the strength that the sources have in common.

    `events` is n̄. `flux_1tev` and `flux_pivot` are dN/dE of ν_μ + ν̄_μ in /GeV/cm²/s, the second
    at `pivot_energy_gev`, the median true energy of that spectrum's events; their central 90% lie
    from `energy_lo_gev` to `energy_hi_gev`. `luminosity` is in erg/s. What a spectrum or a source
    lacks is NaN, as is every value for a spectrum to which the selection has no response.
    """
    model, limits = fit.model, Limits(fit.model, fit.mixture, fit.theta, level)
    own = model.sky.source_spectrum
    low, high = bounds or (own.energy_min, own.energy_max)
    rows = []
    for number in range(len(model.sources)) if sources is None else sources:
        spectra: list[Spectrum] = [PowerLaw(low, high, index=float(index)) for index in indices]
        if (fixed := _fixed_spectrum(fit, number)) is not None and not (
            isinstance(fixed, PowerLaw) and fixed.index in indices
        ):
            spectra.append(fixed)
        for spectrum in spectra:
            labels = {
                "name": model.sources[number].name,
                "quantity": "upper_limit",
                "spectrum": spectrum.name,
                "gamma": getattr(spectrum, "index", np.nan),
                "level": level,
            }
            rows.append(labels | limits.of(number, spectrum))
    return pd.DataFrame(rows, columns=[*_LABELS, *_VALUES])


@dataclass(frozen=True, eq=False)
class Limits:
    """The limits at one `level` in a sky's `mixture`.

    Of the posterior draws `theta`, only the sources' columns are read.
    """

    model: Model
    mixture: Mixture
    theta: FloatArray
    level: float = 0.9

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise InputError(f"A limit's level is {self.level:g}; it lies between 0 and 1.")

    def of(self, source: int, spectrum: Spectrum) -> dict[str, float]:
        """Return the values in a row of `upper_limits`, for a spectrum in the sky's own frame."""
        group = next(group for group in self.model.groups if source in group.members)
        members = {
            member: component
            for member in group.members
            if (component := self._component(member, spectrum, group)) is not None
        }
        values = dict.fromkeys(_VALUES, np.nan)
        if source not in members:
            return values
        theta = np.log([[self._strength_limit(group, members)]])
        component = members[source]
        assert component.emission is not None
        counts = component.flux(theta)[0] * component.exposure
        low, pivot, high = component.emission.energy_quantiles(counts, np.array([0.05, 0.5, 0.95]))
        found = component_quantities(self.model, self.model.sources[source], component, theta)
        return values | {
            "events": found["n"].item(),
            "flux_1tev": found["flux_1tev"].item(),
            "pivot_energy_gev": pivot,
            "flux_pivot": source_flux(component, theta, np.array([pivot])).item(),
            "energy_lo_gev": low,
            "energy_hi_gev": high,
            "table_multiple": found.get("table_multiple", np.array(np.nan)).item(),
            "luminosity": 10 ** found["log10_luminosity"].item(),
        }

    def _component(self, number: int, spectrum: Spectrum, group: Group) -> Component | None:
        """A source with this spectrum and its strength in column 0; None if it yields no event."""
        model, source = self.model, self.model.sources[number]
        spectrum = replace(model.sky, source_spectrum=spectrum).spectrum_at_earth(source)
        edges, exposure = model.detector.log_energy_edges, model.components[number].exposure
        measure = Measure.count(spectrum, edges, exposure)
        if not np.exp(spectrum.log_shape(measure.energies)) @ measure.weights > 0:
            return None
        if len(group.members) > 1 and model.normalisation == "luminosity":
            measure = luminosity_measure(model.sky, source, spectrum)
        elif len(group.members) > 1 and model.normalisation == "flux":
            measure = Measure.flux()
        own = Component.emitting(
            source.name, 0, (), exposure, Emission(spectrum, (), measure, edges)
        )
        return replace(own, templates=model.components[number].templates)

    def _strength_limit(self, group: Group, members: dict[int, Component]) -> float:
        """The limit on the normalisation that these components share."""
        if group not in self._without:
            self._without[group] = self._without_group(group)
        given, baseline = self._without[group]
        templates = given.weights.shape[1]
        rate, exposure, count = (
            np.zeros((given.events.size, templates)),
            np.zeros((templates, 1)),
            0.0,
        )
        for member, component in members.items():
            flux = component.flux(np.zeros((1, 1)))[0]
            held, reach = self.mixture.held(member, component.in_bins(flux))
            rate[np.searchsorted(given.events, reach.events)] += reach.rows
            exposure += held.template_exposure
            count += flux @ component.exposure
        assert held.templates is not None
        signal = Mixture(
            components=(
                replace(held, templates=replace(held.templates, exposure=exposure / count)),
            ),
            reaches=(Reach(given.events, rate / count),),
            n_events=self.mixture.n_events,
        )
        alone = replace(given, mixture=signal, group=Group((0,), 0, (), by_count=True))

        def log_likelihood(counts: FloatArray) -> FloatArray:
            log_counts = np.log(np.maximum(counts, 1e-12))[None]
            ratio = alone.log_likelihood(np.empty((1, 0)), log_counts).reshape(*baseline.shape, -1)
            values = (ratio + baseline[..., None]).mT
            return log_gaussian_integral(values, len(self._backgrounds.columns))

        return _count_quantile(log_likelihood, 2 * given.events.size + 50, self.level) / count

    def _without_group(self, group: Group) -> tuple[Conditional, FloatArray]:
        """All else at each draw of the other sources and each of the backgrounds' points.

        The second result is the log posterior with the group absent, as [draw, point].
        """
        draws, scores = self.theta[:1], self._background_points
        if len(group.members) < len(self.model.sources):
            draws = _stratified(self.theta, self._counts, group)
        points, columns = self._backgrounds.theta(scores), self._backgrounds.columns
        theta = np.repeat(draws, len(points), axis=0)
        theta[:, columns] = np.tile(points[:, columns], (len(draws), 1))
        given = Conditional.given(self.mixture, group, theta)
        # Events that the group can't have made only constrain the backgrounds, so for them the
        # other sources' mean rate serves every draw.
        with_means = self._backgrounds.mixture
        near = np.log(with_means.subset(given.events).rates(points)).sum(axis=0)
        own_count = with_means.only(list(group.members)).expected(points)
        far = self._mean_log_posterior - near + own_count
        baseline = far + np.log(given.rest).sum(axis=0).reshape(len(draws), len(points))
        return given, baseline - baseline[:, :1]

    @cached_property
    def _backgrounds(self) -> BackgroundPosterior:
        thinned = self.theta[:: max(len(self.theta) // _DRAWS, 1)]
        return BackgroundPosterior(self.model, self.mixture, thinned)

    @cached_property
    def _background_points(self) -> FloatArray:
        centre, axes = self._backgrounds.laplace()
        return np.asarray(centre + parabola_points(centre.size) @ axes.T)

    @cached_property
    def _mean_log_posterior(self) -> FloatArray:
        return self._backgrounds.log_density(self._background_points)

    @cached_property
    def _counts(self) -> FloatArray:
        return np.exp(
            self.mixture.only(list(range(len(self.model.sources)))).log_counts(self.theta)
        )

    @cached_property
    def _without(self) -> dict[Group, tuple[Conditional, FloatArray]]:
        return {}


def spectrum_at(model: Model, source: int, theta: FloatArray) -> Spectrum:
    """Return a source's spectrum in the sky's own frame, with its parameters from one `theta`."""
    component, spectrum = model.components[source], model.sky.source_spectrum
    assert component.emission is not None
    fixed = component.emission.fixed_at(theta[list(component.shape)])
    return spectrum.with_values({name: getattr(fixed, name) for name in spectrum.parameters})


def _fixed_spectrum(fit: Fit, number: int) -> Spectrum | None:
    """A source's own spectrum, if it has one for which to state a limit."""
    is_table = isinstance(fit.model.sky.source_spectrum, TabulatedSpectrum)
    if len(fit.model.components[number].shape) and not is_table:
        return None
    return spectrum_at(fit.model, number, np.median(fit.theta, axis=0))


def _stratified(theta: FloatArray, counts: FloatArray, group: Group) -> FloatArray:
    """A few draws, spread evenly in how many events the other sources leave to a group.

    That is the linear prediction of its count from theirs, as [draw, source]. Draws picked at
    random would shift the limit of a source that trades events with a neighbour.
    """
    centred = counts - counts.mean(axis=0)
    others = np.delete(centred, group.members, axis=1)
    slopes = np.linalg.lstsq(others.T @ others, others.T @ centred[:, group.members[0]])[0]
    size = min(_DRAWS, len(theta))
    places = ((np.arange(size) + 0.5) * len(theta) / size).astype(int)
    return np.asarray(theta[np.argsort(others @ slopes)[places]])


def _count_quantile(
    log_likelihood: Callable[[FloatArray], FloatArray], most: float, level: float
) -> float:
    """The quantile of n̄ under a flat prior. `log_likelihood` turns counts into [draw, count]."""

    def relative(count: FloatArray) -> FloatArray:
        values = log_likelihood(count)
        return np.asarray(values - values.max(axis=1, keepdims=True))

    # The log likelihood is concave in n̄, so even a coarse grid brackets its peak.
    count: FloatArray = np.append(0, np.geomspace(1, most, _COARSE_NODES - 1))
    for size in (_COARSE_NODES, _FINE_NODES):
        inside = np.flatnonzero((relative(count) > -_DEPTH).any(axis=0))
        low, high = count[max(inside[0] - 1, 0)], count[min(inside[-1] + 1, count.size - 1)]
        count = np.linspace(low, high, size)
    density = np.exp(relative(count))
    density = (density / simpson(density, x=count)[:, None]).mean(axis=0)
    finer = np.linspace(low, high, 16 * _FINE_NODES)
    below = CubicSpline(count, density).antiderivative()(finer)
    return float(np.interp(level * below[-1], np.maximum.accumulate(below), finer))
