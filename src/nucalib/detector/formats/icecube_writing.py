"""Writes tables in the layout of IceCube's 10-year release, with its headings and row order."""

from pathlib import Path

import numpy as np

from nucalib.arrays import FloatArray, IntArray
from nucalib.detector.area import AreaTable
from nucalib.detector.events import Events
from nucalib.detector.local_frame import azimuth_and_zenith
from nucalib.detector.seasons import Uptime
from nucalib.detector.smearing import ANG_ERR, ENERGY, OFFSET, Smearing
from nucalib.io.number_files import write_numbers
from nucalib.site import SOUTH_POLE, Site

_TRUTH = "# log10(E_nu/GeV)_min log10(E_nu/GeV)_max Dec_nu_min[deg] Dec_nu_max[deg]"
_MJD_PLACES, _PLACES = 8, 5


def write_events(events: Events, path: Path, site: Site = SOUTH_POLE) -> None:
    """Write one season's events; at the South Pole, with IceCube's azimuth and zenith too."""
    header = "# MJD[days] log10(E/GeV) AngErr[deg] RA[deg] Dec[deg]"
    columns = [events.ang_err, events.ra, events.dec]
    if site == SOUTH_POLE:
        header += " Azimuth[deg] Zenith[deg]"
        columns += azimuth_and_zenith(events.mjd, events.ra, events.dec)
    rounded = np.round([events.log_energy_reco, *np.degrees(columns)], _PLACES)
    write_numbers(path, header, [events.mjd.round(_MJD_PLACES), *rounded])


def write_uptime(uptime: Uptime, path: Path) -> None:
    """Write the intervals in MJD. A lone one is halved: SkyLLH can't read a table of one row."""
    start, stop = uptime.start, uptime.stop
    if start.size == 1:
        edges = np.linspace(start[0], stop[0], 3)
        start, stop = edges[:-1], edges[1:]
    columns = [mjd.round(_MJD_PLACES) for mjd in (start, stop)]
    write_numbers(path, "# MJD_start[days] MJD_stop[days]", columns)


def write_area(table: AreaTable, path: Path) -> None:
    """Write the effective area in cm², with a row for each bin of declination and true energy."""
    dec, energy = np.indices(table.area.shape).reshape(2, -1)
    limits = _limits(table.log_energy_edges, energy) + _limits(np.degrees(table.dec_edges), dec)
    write_numbers(path, f"{_TRUTH} A_Eff[cm^2]", [*limits, table.area.ravel().astype(np.float32)])


def write_smearing(smearing: Smearing, path: Path) -> None:
    """Write a row for every bin, even empty ones: other tools reshape the table by counting rows.

    All bins of true energy and declination must share their edges of offset and AngErr, and their
    number of bins of Ê, as the built-in detector's do. A release's own table is copied instead.
    """
    offset_edges, ang_err_edges = (
        _edges(smearing, slice(None), axis) for axis in (OFFSET, ANG_ERR)
    )
    blocks = list(np.ndindex(smearing.log_energy_edges.size - 1, smearing.n_bands))
    rows = [smearing.rows(band, energy) for energy, band in blocks]
    reco_edges = np.array([_edges(smearing, block, ENERGY) for block in rows])
    shape = (len(blocks), reco_edges.shape[1] - 1, offset_edges.size - 1, ang_err_edges.size - 1)
    fraction = np.zeros(shape)
    for number, own in enumerate(rows):
        grid = reco_edges[number], offset_edges, ang_err_edges
        box = tuple(map(np.searchsorted, grid, smearing.lower[own].T))
        fraction[number][box] = smearing.probability[own]
    block, reco, offset, ang_err = np.indices(shape).reshape(4, -1)
    energy, band = np.divmod(block, smearing.n_bands)
    write_numbers(
        path,
        f"{_TRUTH} log10(E/GeV)_min log10(E/GeV)_max PSF_min[deg] PSF_max[deg] "
        "AngErr_min[deg] AngErr_max[deg] Fractional_Counts",
        [
            *_limits(smearing.log_energy_edges, energy),
            *_limits(np.degrees(smearing.dec_edges), band),
            *_limits(reco_edges.ravel(), block * reco_edges.shape[1] + reco),
            *_limits(np.degrees(offset_edges), offset),
            *_limits(np.degrees(ang_err_edges), ang_err),
            fraction.ravel().astype(np.float32),
        ],
    )


def _edges(smearing: Smearing, rows: slice, axis: int) -> FloatArray:
    return np.union1d(smearing.lower[rows, axis], smearing.upper[rows, axis]).astype(float)


def _limits(edges: FloatArray, bins: IntArray) -> list[FloatArray]:
    rounded = edges.round(_PLACES)
    return [rounded[bins], rounded[bins + 1]]
