"""Distances in a flat ΛCDM universe."""

from dataclasses import dataclass

import numpy as np

from nucalib.arrays import FloatArray, Floats

CM_PER_MPC = 3.0856775814913673e24
LIGHT_SPEED_KM_S = 299_792.458
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)


@dataclass(frozen=True)
class Cosmology:
    """Matter and a cosmological constant; `hubble_constant` is in km/s/Mpc.

    One integral is all that is needed, and importing astropy's would add a second to every job.
    """

    hubble_constant: float = 70.0
    omega_matter: float = 0.3

    def luminosity_distance(self, redshift: Floats) -> FloatArray:
        """D_L in cm."""
        z = np.asarray(redshift)
        nodes = z[..., None] * (_NODES + 1) / 2
        expansion = np.sqrt(self.omega_matter * (1 + nodes) ** 3 + 1 - self.omega_matter)
        comoving = z / 2 * ((1 / expansion) @ _WEIGHTS)
        return np.asarray((1 + z) * comoving * LIGHT_SPEED_KM_S / self.hubble_constant * CM_PER_MPC)
