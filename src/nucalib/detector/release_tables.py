"""What the columns of each of the release's tables mean, and which values they may take."""

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.area import AreaTable
from nucalib.detector.events import Events
from nucalib.detector.numeric_text import Layout
from nucalib.detector.release_files import read_chunks, read_table
from nucalib.detector.seasons import Uptime
from nucalib.detector.smearing import Smearing, smearing_from_boxes
from nucalib.errors import InputError
from nucalib.release_layout import TableFile

_TRUTH = ["log10(E_nu/GeV)_min", "log10(E_nu/GeV)_max", "Dec_nu_min", "Dec_nu_max"]
_BOX = [f"{name}_{end}" for name in ("log10(E/GeV)", "PSF", "AngErr") for end in ("min", "max")]
_UPTIME = Layout(["MJD_start", "MJD_stop"], {2: 0})
_AREA = Layout([*_TRUTH, "A_Eff"], {5: 0})
_SMEARING = Layout([*_TRUTH, *_BOX, "Fractional_Counts"], {11: 0})
# The 14-year release has run, event and subevent in front. Azimuth and zenith are not needed.
_EVENTS = Layout(
    ["MJD", "log10(E/GeV)", "AngErr", "RA", "Dec"],
    {5: 0, 7: 0, 10: 3},
    {"time": "MJD", "sigma": "AngErr", "rightascension": "RA", "declination": "Dec"}
    | dict.fromkeys(["loge", "log10e", "logenergy", "log10energy"], "log10(E/GeV)"),
)


def read_uptime(file: TableFile) -> Uptime:
    table = read_table(file, _UPTIME)
    start, stop = table.columns
    table.require(stop >= start, "the interval ends before it starts")
    if not (stop > start).any():
        raise InputError(f"{file} holds no uptime.")
    return Uptime.merged(start, stop)


def read_season_events(file: TableFile) -> Events:
    """One season's events, numbered as season 0."""
    table = read_table(file, _EVENTS)
    mjd, log_energy, ang_err, ra, dec = table.columns
    table.require(abs(log_energy - 5) <= 7, "the energy must be given as log10(E/GeV)")
    table.require(ang_err > 0, "AngErr must be above 0")
    table.require((ra >= 0) & (ra <= 360), "a right ascension lies between 0 and 360")
    table.require(abs(dec) <= 90, "a declination lies between -90 and 90")
    if ra.size and ra.max() <= 2 * np.pi and abs(dec).max() <= np.pi / 2 and ang_err.min() < 0.05:
        raise InputError(f"{file} has its angles in radians; give them in degrees.")
    return Events(np.zeros(mjd.size, np.intp), mjd, log_energy, *np.radians([ang_err, ra, dec]))


def read_area(file: TableFile) -> AreaTable:
    table = read_table(file, _AREA)
    table.require(table.columns[4] >= 0, "an effective area can't be negative")
    if not table.columns[4].any():
        raise InputError(f"{file} holds no effective area.")
    energy_edges, dec_edges, cell = _true_grid(file, table.columns[:4])
    area = np.zeros((dec_edges.size - 1, energy_edges.size - 1))
    if not np.array_equal(np.sort(cell), np.arange(area.size)):
        raise InputError(f"{file} needs one row for each energy and declination; is it cut short?")
    area.flat[cell] = table.columns[4]
    return AreaTable(energy_edges, dec_edges, area)


def read_smearing(file: TableFile, area: AreaTable | None = None) -> Smearing:
    """Read in chunks and keep only filled boxes: the 14-year table has 800 MB of text.

    A band may be empty where `area` shows the telescope to be blind.
    """
    runs, run_rows, run_lengths, boxes, weights = [], [], [], [], []
    for chunk in read_chunks(file, _SMEARING):
        truth, edges, weight = chunk.columns[:4], chunk.columns[4:10], chunk.columns[10]
        filled = weight > 0
        chunk.require(weight >= 0, "a fraction can't be negative")
        chunk.require(
            ~filled | (edges[1::2] >= edges[::2]).all(axis=0), "a bin's edges are swapped"
        )
        starts = np.flatnonzero(np.append(True, np.diff(truth).any(axis=0)))
        runs.append(truth[:, starts])
        run_rows.append(np.diff(starts, append=filled.size))
        run_lengths.append(np.add.reduceat(filled, starts, dtype=np.intp))
        edges[2:] = np.radians(edges[2:])
        boxes.append(edges[:, filled].T.astype(np.float32))
        weights.append(weight[filled])
    if not runs:
        raise InputError(f"{file} holds no rows.")
    energy_edges, dec_edges, run_cell = _true_grid(file, np.hstack(runs))
    cell, weight = np.repeat(run_cell, np.hstack(run_lengths)), np.hstack(weights)
    shape = (dec_edges.size - 1, energy_edges.size - 1)
    totals = np.bincount(cell, weight, minlength=shape[0] * shape[1]).reshape(shape)
    seen = (
        midpoints(dec_edges) if area is None else midpoints(area.dec_edges)[area.area.any(axis=1)]
    )
    if (empty := seen[~totals.any(axis=1)[bin_index(dec_edges, seen)]]).size:
        raise InputError(
            f"{file} has no events of any energy at declination {np.degrees(empty[0]):.3g}, where "
            "the effective area is not zero."
        )
    rows = np.bincount(run_cell, np.hstack(run_rows), minlength=totals.size)
    if not rows.all() or _ends_early(rows, totals.ravel(), run_cell[-1]):
        raise InputError(f"{file} lacks part of its last blocks; is it cut short?")
    corners = np.vstack(boxes)
    del boxes, weights  # a second copy of the largest arrays
    return smearing_from_boxes(
        energy_edges, dec_edges, cell, corners[:, ::2], corners[:, 1::2], weight
    )


def _ends_early(rows: FloatArray, totals: FloatArray, last: int) -> bool:
    """Whether the last block lacks rows. A release gives all blocks as many; a copy may not."""
    others = np.delete(rows, last)
    if others.size > 1 and (others == others[0]).all():
        return bool(rows[last] < others[0] and totals[last] < 0.999)
    return bool(0 < totals[last] < 0.9)


def _true_grid(file: TableFile, truth: FloatArray) -> tuple[FloatArray, FloatArray, IntArray]:
    """Edges of log E and of δ from each row's four limits, and each row's flat [δ, E] bin."""
    edges, bins = [], []
    for lower, upper in (truth[:2], truth[2:]):
        starts, index = np.unique(lower, return_inverse=True)
        edges.append(np.append(starts, upper.max()))
        bins.append(index)
        if not np.allclose(edges[-1][index + 1], upper, rtol=0, atol=0.011):
            raise InputError(f"{file}: the bins of true energy and declination must form a grid.")
    if edges[0][-1] > 15:
        raise InputError(f"{file}: true energies must be given as log10(E/GeV).")
    if not np.allclose(edges[1][[0, -1]], [-90, 90]):
        raise InputError(
            f"{file}: declinations must run from -90 to 90 degrees, with zeros where the telescope "
            "is blind; is it cut short?"
        )
    return edges[0], np.radians(edges[1]), bins[1] * (edges[0].size - 1) + bins[0]
