"""Equation A1 of Capel et al. (2024), short of its sum over true energy.

Each function gives a weight for every cell of true energy. Its product with a cell flux is an
expected number of events (`*_exposure`) or an event's rate per unit log Ê and steradian (`*_rows`).
A background event is taken to come from where it was reconstructed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numba import njit

from nucalib.arrays import BoolArray, FloatArray, IntArray, midpoints
from nucalib.detector.angular_resolution import RAYLEIGH_CUT, rayleigh_density
from nucalib.detector.energy_resolution import reco_bin
from nucalib.detector.events import Events
from nucalib.detector.seasons import Detector
from nucalib.sky import Region, Source
from nucalib.sky.angles import separation
from nucalib.sky.declination_table import DeclinationTable
from nucalib.sky.footprint import Footprint


@dataclass(frozen=True, eq=False)
class Selection:
    """Events reconstructed inside `region` and with log Ê of at least `log_energy_min`."""

    region: Region
    log_energy_min: float = 0.0

    def passes(self, events: Events) -> BoolArray:
        """Return whether each event is selected."""
        energetic = events.log_energy_reco >= self.log_energy_min
        return energetic & self.region.contains(events.ra, events.dec)

    def within(self, footprint: Footprint) -> Self:
        """Return the part of this selection that a list of events covers."""
        return replace(self, region=replace(self.region, within=footprint))


def covered_rings(region: Region, source: Source) -> tuple[FloatArray, FloatArray]:
    """Return the edges in radians of rings about a source, and each ring's share in the region."""
    distance = separation(source.ra, source.dec, region.ra, region.dec).min()
    rim = [abs(region.radius - distance), region.radius + distance]
    edges = np.unique(np.clip([0, *rim, *np.geomspace(1e-4, np.pi, 400)], 0, np.pi))
    return edges, region.ring_coverage(source.ra, source.dec, midpoints(edges))


def source_areas(detector: Detector, selection: Selection, source: Source) -> FloatArray:
    """Return the effective area in cm² for selected events of a source, as [response, cell]."""
    edges, covered = covered_rings(selection.region, source)
    selected = [
        (response.ang_err.ring_probabilities(edges) @ covered)
        @ response.reco_probability(selection.log_energy_min)[response.smearing.band(source.dec)]
        for response in detector.responses
    ]
    return detector.areas_at(source.dec) * np.array(selected)


def source_exposure(detector: Detector, selection: Selection, source: Source) -> FloatArray:
    """Return Σ livetime × `source_areas` over the seasons, in cm² s in each cell of true energy."""
    return np.asarray(detector.response_livetimes @ source_areas(detector, selection, source))


def region_strips(region: Region, breaks: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the declinations and solid angles of strips that fill a region and cross no break."""
    # Strips crowd towards each circle's ends, where its width changes fastest.
    steps = np.cos(np.linspace(0, np.pi, max(1024 // region.dec.size, 32)))
    circles = (region.dec[:, None] + region.radius * steps).ravel()
    if region.within.is_cut:
        breaks = np.append(breaks, region.within.strip_edges)
    edges = np.unique(np.clip(np.append(circles, breaks), *region.dec_range))
    dec = midpoints(edges)
    covered = region.ring_coverage(0.0, np.pi / 2, np.pi / 2 - dec)
    return dec, 2 * np.pi * np.diff(np.sin(edges)) * covered


def sky_exposure(
    detector: Detector, selection: Selection, intensity: DeclinationTable | None = None
) -> FloatArray:
    """Return ∫ livetime × area × P(Ê passes) dΩ over the region, in cm² s sr in each cell.

    An `intensity` weights the integral.
    """
    bands = np.concatenate([response.smearing.dec_edges for response in detector.responses])
    dec, solid_angle = region_strips(selection.region, bands)
    weight = solid_angle[:, None]
    if intensity is not None:
        weight = weight * intensity.at(np.sin(dec))
    exposure = np.zeros(detector.log_energy_edges.size - 1)
    for response, livetime in zip(detector.responses, detector.response_livetimes, strict=True):
        passing = response.reco_probability(selection.log_energy_min).sum(axis=1)
        strips = response.area.at(np.sin(dec)) * passing[response.smearing.band(dec)] * weight
        exposure += livetime * strips.sum(axis=0)
    return exposure


def source_energy_areas(detector: Detector, source: Source) -> FloatArray:
    """Return area × P(Ê | E) in cm² per unit log Ê, as [response, bin of Ê, cell]."""
    densities = [r.energy_density[r.smearing.band(source.dec)] for r in detector.responses]
    return detector.areas_at(source.dec)[:, None] * np.array(densities)


def source_rows(detector: Detector, events: Events, source: Source) -> tuple[IntArray, FloatArray]:
    """Return the events within `RAYLEIGH_CUT` AngErr of a source, and their response to it.

    That is livetime × area × P(Ê | E) × `rayleigh_density`, in cm² s / sr as [event, cell].
    """
    offset = separation(source.ra, source.dec, events.ra, events.dec)
    near = np.flatnonzero(offset < RAYLEIGH_CUT * events.ang_err)
    own, areas = events[near], source_energy_areas(detector, source)
    rows = areas[detector.response_of_season[own.season], reco_bin(own.log_energy_reco)]
    rows *= (detector.livetimes[own.season] * rayleigh_density(offset[near], own.ang_err))[:, None]
    return near, rows


def sky_rows(detector: Detector, events: Events) -> FloatArray:
    """Return livetime × area × P(Ê | E) at each event's declination, in cm² s as [event, cell]."""
    livetime = detector.livetimes[events.season]
    rows = np.empty((len(events), detector.log_energy_edges.size - 1))
    for response, own in detector.by_response(events):
        area, dec = response.area, events.dec[own]
        bins = response.smearing.band(dec), reco_bin(events.log_energy_reco[own])
        nodes = area.locate(np.sin(dec))
        _fill_rows(rows, own, livetime[own], area.values, *nodes, response.energy_density, *bins)
    return rows


@njit(cache=True)
def _fill_rows(
    rows: FloatArray,
    own: IntArray,
    livetime: FloatArray,
    area: FloatArray,
    node: IntArray,
    fraction: FloatArray,
    energy_density: FloatArray,
    band: IntArray,
    reco: IntArray,
) -> None:
    """Livetime × area × energy density, in one pass."""
    for i in range(own.size):
        row, density = rows[own[i]], energy_density[band[i], reco[i]]
        below, above = area[node[i]], area[node[i] + 1]
        for cell in range(row.size):
            local_area = below[cell] + (above[cell] - below[cell]) * fraction[i]
            row[cell] = livetime[i] * local_area * density[cell]
