"""A release small enough to check by hand, written as IceCube writes its own."""

import itertools

import numpy as np

TRUTH = "log10(E_nu/GeV)_min log10(E_nu/GeV)_max Dec_nu_min[deg] Dec_nu_max[deg]"
AREA = f"{TRUTH} A_Eff[cm^2]"
SMEARING = (
    f"{TRUTH} log10(E/GeV)_min log10(E/GeV)_max PSF_min[deg] PSF_max[deg] AngErr_min[deg] "
    "AngErr_max[deg] Fractional_Counts"
)
UPTIME = "MJD_start[days] MJD_stop[days]"
EVENTS = "MJD[days] log10(E/GeV) AngErr[deg] RA[deg] Dec[deg] Azimuth[deg] Zenith[deg]"
EVENT_ROWS = [
    [56001.12345678, 3.25, 0.2, 359.5, -45.25, 10.5, 44.75],
    [56002.5, 2.5, 1.5, 77.358, 5.693, 200.5, 95.693],
    [56003.75, 4.0, 0.75, 0.0, 89.5, 30.5, 179.5],
]
UPTIME_ROWS = [[56000.25, 56010.25], [56020.5, 56025.5]]


def write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, fmt="%16.8f", header=header)


def area_rows(area=100.0):
    """Energy bins that don't nest in the smearing table's, and run on past its end."""
    energy, dec = np.arange(2, 5.7, 0.4), [-90, -30, 0, 30, 90]
    bins = itertools.product(itertools.pairwise(dec), itertools.pairwise(energy))
    return np.array([[*e, *d, area] for d, e in bins])


def smearing_rows(bands=(-90, -10, 10, 90), energies=(2, 3, 4, 5)):
    """Blocks of 4 × 2 × 2 equal boxes: log Ê is uniform over the block's own true energies."""
    rows = []
    for energy, band in itertools.product(*map(itertools.pairwise, (energies, bands))):
        edges = np.linspace(*energy, 5), [0, 1, 2], [0.2, 0.6, 1.0]
        for box in itertools.product(*map(itertools.pairwise, edges)):
            rows.append([*energy, *band, *np.ravel(box), 1 / 16])
    return np.array(rows)


def write_response(folder, name, area=None, smearing=None):
    write(folder / f"irfs/{name}_effectiveArea.csv", AREA, area_rows() if area is None else area)
    rows = smearing_rows() if smearing is None else smearing
    write(folder / f"irfs/{name}_smearing.csv", SMEARING, rows)


def write_season(folder, name, days_later=0):
    write(folder / f"uptime/{name}_exp.csv", UPTIME, np.add(UPTIME_ROWS, days_later))
    write(folder / f"events/{name}_exp.csv", EVENTS, EVENT_ROWS)
