"""IceCube's local coordinates, at the South Pole."""

import erfa
import numpy as np

from nucalib.arrays import FloatArray

# The rate of the Earth rotation angle, as the IAU defines it.
TURNS_A_DAY = 1.00273781191135448


def azimuth_and_zenith(
    mjd: FloatArray, ra: FloatArray, dec: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the local angles in radians of J2000 directions at times in UT1, with precession.

    The zenith is the south celestial pole. Azimuth runs from grid east, the meridian of 90° E,
    towards grid north, that of Greenwich.
    """
    months, month = np.unique(np.rint(mjd / 30), return_inverse=True)
    # The pole moves by under 2″ a month.
    to_date = erfa.c2i00b(erfa.DJM0, 30 * months)
    ra_of_date, dec_of_date = erfa.c2s(erfa.rxp(to_date[month], erfa.s2c(ra, dec)))
    azimuth = erfa.era00(erfa.DJM0, mjd) - ra_of_date + np.pi / 2
    return azimuth % (2 * np.pi), np.pi / 2 + dec_of_date
