"""What the columns of each of the release's tables mean, and which values they may take."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, IntArray, bin_index, midpoints
from nucalib.detector.area import AreaTable
from nucalib.detector.events import Events
from nucalib.detector.seasons import Uptime
from nucalib.detector.smearing import Smearing, smearing_from_boxes
from nucalib.errors import InputError
from nucalib.io.columns import Column, plain
from nucalib.io.tables import read_chunks, read_table
from nucalib.release_layout import TableFile

_NOT_EQUATORIAL = r"azi?(muth)?|zen(ith)?|l|b|gl(on|at)|.*1950"


@dataclass(frozen=True)
class _Layout:
    """The release's headings with their `units`, and the patterns of any `other` headings.

    Copies rename columns, so they are found by name only if all are. Otherwise they run on from
    column `first[width]`, for a table of that many columns.
    """

    units: dict[str, str]
    first: dict[int, int]
    other: tuple[str, ...] = ()

    def read(self, file: TableFile, in_chunks: bool) -> Iterator[tuple[list[Column], FloatArray]]:
        """Yield the columns, and their values in those units as [column, row]."""
        headings = {name: plain(name) for name in self.units}
        headings |= dict(zip(self.units, self.other, strict=False))
        for table in read_chunks(file, headings) if in_chunks else [read_table(file, headings)]:
            width, names = len(table.columns), " ".join(self.units)
            if all(name in table for name in headings):
                columns = [table[name] for name in headings]
            elif not len(table):
                raise InputError(f"{file} holds no rows of numbers; it must be a table of {names}.")
            elif width not in self.first:
                raise InputError(f"{file} has {width} columns of other names; it needs {names}.")
            else:
                columns = table.columns[self.first[width] :][: len(headings)]
            for name, column in zip(headings, columns, strict=True):
                if re.fullmatch(_NOT_EQUATORIAL, column.stem):
                    raise InputError(f"{file} has {column.heading} where {name} (J2000) belongs.")
                if name in table and column not in table.candidates(name):
                    raise InputError(f"{file} has columns in an unusual order; name them {names}.")
            yield columns, np.array(list(map(Column.numbers, columns, self.units.values())))


_TRUTH = {f"log10(E_nu/GeV)_{end}": "" for end in ("min", "max")}
_TRUTH |= {f"Dec_nu_{end}": "deg" for end in ("min", "max")}
_RECONSTRUCTED = {"log10(E/GeV)": "", "PSF": "deg", "AngErr": "deg"}
_BOX = {f"{name}_{end}": unit for name, unit in _RECONSTRUCTED.items() for end in ("min", "max")}
_UPTIME = _Layout({"MJD_start": "d", "MJD_stop": "d"}, first={2: 0})
_AREA = _Layout(_TRUTH | {"A_Eff": "cm2"}, first={5: 0})
_SMEARING = _Layout(_TRUTH | _BOX | {"Fractional_Counts": ""}, first={11: 0})
EVENT_HEADINGS = {
    "MJD": "mjd time",
    "log10(E/GeV)": "log(10)?(e|energy)(reco)?",
    "AngErr": "angerr sigma unc",
    "RA": "ra rightascension",
    "Dec": "dec declination",
}
# The 14-year release has run, event and subevent in front. Azimuth and zenith are not needed.
_EVENTS = _Layout(
    dict(zip(EVENT_HEADINGS, ["d", "", "deg", "deg", "deg"], strict=True)),
    first={5: 0, 7: 0, 10: 3},
    other=tuple(EVENT_HEADINGS.values()),
)


def read_uptime(file: TableFile) -> Uptime:
    """Return the good runs of an uptime file as merged intervals of MJD."""
    (((_, stops), (start, stop)),) = _UPTIME.read(file, in_chunks=False)
    stops.require(stop >= start, "the interval ends before it starts")
    if not (stop > start).any():
        raise InputError(f"{file} holds no uptime.")
    return Uptime.merged(start, stop)


def read_season_events(file: TableFile) -> Events:
    """Return one season's events, numbered as season 0."""
    chunks = _EVENTS.read(file, in_chunks=True)
    events = Events.concatenate([checked_events(columns, values) for columns, values in chunks])
    ang_err, ra, dec = np.degrees([events.ang_err, events.ra, events.dec])
    if ra.size and ra.max() <= 2 * np.pi and abs(dec).max() <= np.pi / 2 and ang_err.min() < 0.05:
        raise InputError(f"{file} has its angles in radians; head them as in RA[rad].")
    return events


def checked_events(columns: list[Column], values: FloatArray) -> Events:
    """Return season 0's events, from `values` in the order of `EVENT_HEADINGS`, in degrees."""
    mjd, log_energy, ang_err, ra, dec = values
    energies, errors, ras, decs = columns[-4:]
    energies.require(abs(log_energy - 5) <= 7, "the energy must be given as log10(E/GeV)")
    energies.require(np.array([energies.factor("GeV") == 1]), "it must be log10(E/GeV)")
    errors.require(ang_err > 0, "AngErr must be above 0")
    ras.require((ra >= 0) & (ra <= 360), "a right ascension lies between 0 and 360")
    decs.require(abs(dec) <= 90, "a declination lies between -90 and 90")
    return Events(np.zeros(mjd.size, np.intp), mjd, log_energy, *np.radians([ang_err, ra, dec]))


def read_area(file: TableFile) -> AreaTable:
    """Return an effective-area file as a table in cm², over declination and true energy."""
    ((columns, values),) = _AREA.read(file, in_chunks=False)
    truth, areas = values[:-1], values[-1]
    columns[-1].require(areas >= 0, "an effective area can't be negative")
    if not areas.any():
        raise InputError(f"{file} holds no effective area.")
    energy_edges, dec_edges, cell = _true_grid(file, truth)
    area = np.zeros((dec_edges.size - 1, energy_edges.size - 1))
    if not np.array_equal(np.sort(cell), np.arange(area.size)):
        raise InputError(f"{file} needs one row for each energy and declination; is it cut short?")
    area.flat[cell] = areas
    return AreaTable(energy_edges, dec_edges, area)


def read_smearing(file: TableFile, area: AreaTable | None = None) -> Smearing:
    """Return a smearing file's distribution of Ê, offset and AngErr at each true E and δ.

    The file is read in chunks and only its filled bins are kept: the 14-year table has 800 MB of
    text. A band of declination may be empty where `area` shows the telescope to be blind.
    """
    runs, run_rows, run_lengths, boxes, weights = [], [], [], [], []
    for columns, values in _SMEARING.read(file, in_chunks=True):
        truth, edges, weight = values[: len(_TRUTH)], values[len(_TRUTH) : -1], values[-1]
        if not weight.size:
            continue
        filled = weight > 0
        columns[-1].require(weight >= 0, "a fraction can't be negative")
        upper_columns = columns[len(_TRUTH) + 1 :: 2]
        for lower, upper, column in zip(edges[::2], edges[1::2], upper_columns, strict=True):
            column.require(~filled | (upper >= lower), "a bin's edges are swapped")
        starts = np.flatnonzero(np.append(True, np.diff(truth).any(axis=0)))
        runs.append(truth[:, starts])
        run_rows.append(np.diff(starts, append=filled.size))
        run_lengths.append(np.add.reduceat(filled, starts, dtype=np.intp))
        edges[2:] = np.radians(edges[2:])  # all but those of log Ê are angles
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
    """Return the edges of log E and δ (radians), and each row's flat index into [δ, E]."""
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
