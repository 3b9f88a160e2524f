"""Lays out a model's components, and the columns of theta that each one reads."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nucalib.bayes.mixture import Component
from nucalib.bayes.model import Group, Model, Pooling
from nucalib.bayes.priors import Pool, Prior, Priors
from nucalib.bayes.scales import Scale, Scales
from nucalib.bayes.table_response import TableResponse
from nucalib.config.physics import Normalisation
from nucalib.detector import Detector, Selection
from nucalib.detector.likelihood.choice import Likelihood, LikelihoodName, likelihood_of
from nucalib.detector.likelihood.table import TableLikelihood
from nucalib.errors import InputError
from nucalib.simulate.real_sky import MeasuredBackground
from nucalib.sky import SkyModel, Source, Spectrum
from nucalib.sky.emission import FLUX_ENERGY, Emission, Measure
from nucalib.sky.spectra import TabulatedSpectrum


def build_model(
    detector: Detector,
    sky: SkyModel,
    selection: Selection,
    sources: Sequence[Source],
    priors: Priors | Sequence[Priors],
    pooling: Pooling = "independent",
    likelihood: LikelihoodName = "rayleigh",
    measured: MeasuredBackground | None = None,
) -> Model:
    """Return the model of one source or many, over a `measured` background or the sky's own.

    Their strengths and spectra are `independent`, `shared` by all, or drawn from a population whose
    means and spreads of strength and index are inferred (`partial`).

    Independent sources may each have their own `priors`, which may differ in normalisation and in
    which parameters are fixed; the backgrounds take the first's.

    `rayleigh` gives the paper's model. `table` adds the priors' tilt and scales.
    """
    each = [priors] * len(sources) if isinstance(priors, Priors) else list(priors)
    if len(each) != len(sources):
        raise InputError(f"There are {len(each)} sets of priors for {len(sources)} sources.")
    priors = each[0]
    if pooling != "independent" and any(p != priors for p in each):
        raise InputError("A prior for each source needs independent sources.")
    response = likelihood_of(detector, likelihood)
    assert measured is None or measured.likelihood == likelihood
    columns: list[Prior] = []
    components = []
    for source, own in zip(sources, each, strict=True):
        free, fixed = own.for_spectrum(sky.source_spectrum)
        first = 0 if pooling == "shared" else len(columns)
        if first == len(columns):
            columns += [own.strength, *free.values()]
        components.append(
            _source(
                response,
                sky,
                selection,
                source,
                spectrum=sky.spectrum_at_earth(source).with_values(fixed),
                column=first,
                free=tuple(free),
                normalisation=own.normalisation,
            )
        )
    populations = _populations(priors, free) if pooling == "partial" else []
    pooled = [tuple(range(place, len(columns), 1 + len(free))) for place in range(len(populations))]
    for members, (mean, log_spread) in zip(pooled, populations, strict=True):
        for member in members:
            columns[member] = _marginal(mean, log_spread)
    atmosphere = sky.atmospheric_cell_intensity(detector.log_energy_edges)
    if measured is None:
        components.append(_diffuse(response, sky, selection, len(columns)))
        columns += [priors.diffuse_flux, priors.diffuse_index]
        components.append(_atmospheric(response, sky, selection, priors, columns))
    else:
        components.append(
            Component.of_fixed_shape("background", len(columns), measured.expected.sum())
        )
        columns.append(priors.background_scale)
    _require_response(components[-1].name, components[-1].exposure.sum())
    table = None
    if isinstance(response, TableLikelihood):
        scales = (Scale.laid_out(p, columns) for p in (priors.energy_scale, priors.angular_scale))
        table = TableResponse(response, selection, Scales(*scales), atmosphere)
        components[: len(sources)] = map(table.source, components, sources)
        if measured is None:
            components[-2:] = table.diffuse(components[-2]), table.atmospheric(components[-1])
    pools = tuple(Pool(len(columns) + 2 * k, members) for k, members in enumerate(pooled))
    columns += [prior for population in populations for prior in population]
    return Model(
        likelihood=response,
        sky=sky,
        selection=selection,
        sources=tuple(sources),
        components=tuple(components),
        priors=tuple(columns),
        groups=_groups(components, columns),
        pools=pools,
        normalisation=priors.normalisation,
        atmosphere=atmosphere,
        measured=measured,
        table=table,
    )


def luminosity_measure(sky: SkyModel, source: Source, spectrum: Spectrum) -> Measure:
    """Return the measure L = 4π D_L² ∫ E dN/dE dE in erg/s (equations 2 and 3 of the paper)."""
    return Measure.integral(spectrum, 1, 1 / sky.energy_flux_per_luminosity(source))


def _source(
    response: Likelihood,
    sky: SkyModel,
    selection: Selection,
    source: Source,
    spectrum: Spectrum,
    column: int,
    free: tuple[str, ...],
    normalisation: Normalisation,
) -> Component:
    edges, exposure = (
        response.detector.log_energy_edges,
        response.source_exposure(selection, source),
    )
    measure = Measure.count(spectrum, edges, exposure)
    _require_response(source.name, measure.weights.sum())
    if normalisation == "luminosity":
        measure = luminosity_measure(sky, source, spectrum)
    elif normalisation == "flux":
        measure = Measure.flux()
        if isinstance(spectrum, TabulatedSpectrum) and not spectrum.contains(FLUX_ENERGY):
            raise InputError(
                "A prior on flux is at 1 TeV, which the tabulated spectrum does not reach; set "
                "priors.normalisation to events or luminosity."
            )
    shape = tuple(range(column + 1, column + 1 + len(free)))
    emission = Emission(spectrum, free, measure, edges)
    return Component.emitting(source.name, column, shape, exposure, emission)


def _diffuse(response: Likelihood, sky: SkyModel, selection: Selection, column: int) -> Component:
    spectrum, edges = sky.diffuse_spectrum, response.detector.log_energy_edges
    emission = Emission(spectrum, ("index",), Measure.integral(spectrum, 0, 4 * np.pi), edges)
    exposure = response.sky_exposure(selection)
    _require_response("the diffuse flux", float(emission.cells[1] @ exposure))
    return Component.emitting("diffuse", column, (column + 1,), exposure, emission)


def _atmospheric(
    response: Likelihood, sky: SkyModel, selection: Selection, priors: Priors, columns: list[Prior]
) -> Component:
    """Adds its priors to the `columns`. Its tilt is a power law of the opposite index."""
    edges, norm = response.detector.log_energy_edges, len(columns)
    counts = response.sky_exposure(selection, sky.atmospheric_cell_intensity(edges))
    columns.append(priors.atmospheric_flux)
    if not isinstance(response, TableLikelihood):
        return Component.of_fixed_shape("atmospheric", norm, float(counts.sum()))
    spectrum, tilt = sky.diffuse_spectrum, priors.atmospheric_tilt
    if isinstance(tilt, Prior):
        columns.append(replace(tilt, centre=-tilt.centre, low=-tilt.high, high=-tilt.low))
        emission = Emission(spectrum, ("index",), Measure.flux(), edges)
    else:
        emission = Emission(replace(spectrum, index=-tilt), (), Measure.flux(), edges)
    exposure = counts / np.where(emission.cells[1] > 0, emission.cells[1], 1)
    shape = tuple(range(norm + 1, len(columns)))
    return Component.emitting("atmospheric", norm, shape, exposure, emission)


def _require_response(name: str, exposure: float) -> None:
    if not exposure > 0:
        raise InputError(
            f"The detector has no response to {name} here; check the position, the spectrum's "
            "bounds and the cut on energy."
        )


def _populations(priors: Priors, free: dict[str, Prior]) -> list[tuple[Prior, Prior]]:
    """The priors of the mean and the log spread of each pooled parameter."""
    pairs = [(priors.strength, priors.luminosity_spread)]
    if "index" in free:
        pairs.append((free["index"], priors.index_spread))
    if not all(mean.is_plain for mean, _ in pairs):
        raise InputError(
            "Partial pooling needs a lognormal or loguniform prior on the sources' strength, and a "
            "normal or uniform one on their index."
        )
    return pairs


def _marginal(mean: Prior, log_spread: Prior) -> Prior:
    """Roughly the prior of a population's member, over all means and spreads."""
    return replace(mean, width=float(np.hypot(mean.width, np.exp(log_spread.centre))))


def _groups(components: list[Component], priors: list[Prior]) -> tuple[Group, ...]:
    middle = np.array([[prior.middle for prior in priors]])
    members: dict[int, list[int]] = {component.norm: [] for component in components}
    for number in np.argsort([-c.log_count(middle)[0] for c in components], kind="stable"):
        members[components[number].norm].append(int(number))
    return tuple(
        Group(tuple(own), norm, leader.shape, bool(leader.emission) and priors[norm].spread > 1)
        for norm, own in members.items()
        for leader in [components[own[0]]]
    )
