"""Equations 1-6 and A1 and Table 1 of Capel et al. (2024), slowly, from the response's tables.

It holds for the default sky, and for regions that are circles far from each other.
"""

from itertools import pairwise

import astropy.units as u
import numpy as np
from astropy.coordinates import angular_separation
from astropy.cosmology import FlatLambdaCDM
from scipy import stats
from scipy.integrate import quad

from nucalib.detector.energy_resolution import RECO_EDGES

COSMOLOGY = FlatLambdaCDM(H0=70, Om0=0.3)
LOWEST, HIGHEST = 1e2, 1e8


def power_integral(power, low, high):
    return quad(lambda x: np.exp((power + 1) * x), np.log(low), np.log(high), epsabs=0)[0]


def at_declination(table, dec):
    return np.array([np.interp(np.sin(dec), table.sin_dec, cell) for cell in table.values.T])


class PlainModel:
    """`values` are the reported quantities of one draw, by name."""

    def __init__(self, case, events):
        self.sources, self.detector = case.model.sources, case.observatory.detector
        self.radius = np.radians(case.config.selection.radius)
        self.cut = np.log10(case.config.selection.min_energy_reco)
        self.atmosphere = case.observatory.sky.atmospheric_cell_intensity(
            self.detector.log_energy_edges
        )
        self.responses = np.array([self._responses(events, i) for i in range(len(events))])
        self.exposures = np.array(
            [*map(self._source_exposure, self.sources), *self._background_exposures()]
        )

    def rates(self, values):
        """As [event, component, cell of true energy]."""
        return self.responses * self._fluxes(values)

    def counts(self, values):
        return (self.exposures * self._fluxes(values)).sum(axis=1)

    def log_likelihood(self, values):
        total = -self.counts(values).sum()
        for event in self.rates(values):
            total += np.log(event.sum())
        return total

    def _fluxes(self, values):
        fluxes = []
        for j, source in enumerate(self.sources):
            index, z = values["gamma"][j], source.redshift
            luminosity = 10 ** values["log10_luminosity"][j] * u.erg / u.s
            energy_flux = luminosity / (4 * np.pi * COSMOLOGY.luminosity_distance(z) ** 2)
            bounds = LOWEST / (1 + z), HIGHEST / (1 + z)
            scale = energy_flux.to_value("GeV / (cm2 s)") / power_integral(1 - index, *bounds)
            fluxes.append(scale * self._cells(index, *bounds))
        index = values["diffuse_gamma"]
        scale = values["diffuse_flux"] / (4 * np.pi * power_integral(-index, LOWEST, HIGHEST))
        fluxes.append(scale * self._cells(index, LOWEST, HIGHEST))
        fluxes.append(np.full(fluxes[0].size, values["atmospheric_flux"]))
        return np.array(fluxes)

    def _cells(self, index, low, high):
        """The midpoint rule in log E for E^−index, in the part of each cell between the bounds."""
        cells = []
        for start, stop in pairwise(10**self.detector.log_energy_edges):
            start, stop = max(start, low), min(stop, high)
            cells.append(np.sqrt(start * stop) ** (1 - index) * max(np.log(stop / start), 0))
        return np.array(cells)

    def _table(self, season, dec):
        """T × area × P(log Ê | E), as [bin of Ê, cell]."""
        response = season.response
        band = np.searchsorted(response.smearing.dec_edges[1:-1], dec, side="right")
        return season.livetime * at_declination(response.area, dec) * response.energy_density[band]

    def _responses(self, events, i):
        season, sigma = self.detector.seasons[events.season[i]], events.ang_err[i]
        reco = np.searchsorted(RECO_EDGES, events.log_energy_reco[i]) - 1
        rows = []
        for source in self.sources:
            offset = angular_separation(source.ra, source.dec, events.ra[i], events.dec[i])
            spatial = stats.rayleigh.pdf(offset, scale=sigma) / (2 * np.pi * np.sin(offset))
            rows.append(spatial * self._table(season, source.dec)[reco])
        isotropic = self._table(season, events.dec[i])[reco]
        return [*rows, isotropic, isotropic * at_declination(self.atmosphere, events.dec[i])]

    @property
    def _passing_widths(self):
        return np.diff(np.maximum(RECO_EDGES, self.cut))

    def _source_exposure(self, source):
        total = 0
        for season in self.detector.seasons:
            ang_err = season.response.ang_err
            inside = [
                quad(lambda x: -np.expm1(-0.5 * self.radius**2 * np.exp(-2 * x)), a, b)[0] / (b - a)
                for a, b in pairwise(ang_err.log_edges)
            ]
            selected = self._passing_widths * (ang_err.probability @ inside)
            total += selected @ self._table(season, source.dec)
        return total

    def _background_exposures(self):
        diffuse = atmospheric = 0
        nodes, weights = np.polynomial.legendre.leggauss(120)
        for source in self.sources:
            for node, weight in zip(nodes, weights, strict=True):
                dec = source.dec + self.radius * node
                half_width = np.arccos(
                    (np.cos(self.radius) - np.sin(dec) * np.sin(source.dec))
                    / (np.cos(dec) * np.cos(source.dec))
                )
                solid_angle = 2 * half_width * np.cos(dec) * self.radius * weight
                for season in self.detector.seasons:
                    strip = solid_angle * self._passing_widths @ self._table(season, dec)
                    diffuse += strip
                    atmospheric += strip * at_declination(self.atmosphere, dec)
        return diffuse, atmospheric


def _cut_normal(value, mean, spread, low, high):
    return stats.truncnorm.logpdf(
        value, (low - mean) / spread, (high - mean) / spread, mean, spread
    )


def free_parameters(values, pooling):
    """The quantities that Table 1's priors are densities of; L is in units of 10⁴⁴ erg/s."""
    own = slice(1 if pooling == "shared" else None)
    free = [*10 ** (values["log10_luminosity"][own] - 44), *values["gamma"][own]]
    free += [values[name] for name in ("diffuse_flux", "diffuse_gamma", "atmospheric_flux")]
    if pooling == "partial":
        free += [10 ** (values["population_log10_luminosity"] - 44), values["population_gamma"]]
        free += [values[f"population_{name}_spread"] for name in ("log10_luminosity", "gamma")]
    return np.array(free)


def log_prior(values, pooling):
    """Table 1, and the default priors of a population's spreads, up to a constant."""
    total = (
        stats.lognorm.logpdf(values["diffuse_flux"], 0.3, scale=5.4e-8)
        + stats.norm.logpdf(values["diffuse_gamma"], 2.5, 0.04)
        + stats.lognorm.logpdf(values["atmospheric_flux"], 0.08, scale=3e-5)
    )
    mean, spread, mean_index, index_spread = 0.8, 4.0, 2.0, 0.25
    if pooling == "partial":
        mean = 10 ** (values["population_log10_luminosity"] - 44)
        spread = values["population_log10_luminosity_spread"] * np.log(10)
        mean_index, index_spread = values["population_gamma"], values["population_gamma_spread"]
        total += stats.lognorm.logpdf(mean, 4.0, scale=0.8) + stats.norm.logpdf(mean_index, 2, 0.25)
        total += stats.lognorm.logpdf([spread, index_spread], 0.5, scale=[1.5, 0.25]).sum()
    luminosity = stats.lognorm(spread, scale=mean)
    for j in range(1 if pooling == "shared" else values["gamma"].size):
        total += luminosity.logpdf(10 ** (values["log10_luminosity"][j] - 44))
        total += _cut_normal(values["gamma"][j], mean_index, index_spread, 1, 4)
        total -= luminosity.logcdf(1e8)
    return total
