"""The built-in atmospheric flux: a smooth fit to MCEq's, made by scripts/fit_builtin.py."""

from functools import cache
from pathlib import Path

import numpy as np

from nucalib.sky.atmosphere import Atmosphere
from nucalib.sky.splines import read_model

MODEL_FILE = Path(__file__).with_suffix(".json")


@cache
def builtin_atmosphere() -> Atmosphere:
    """Muon neutrinos and antineutrinos at the South Pole: H4a, SIBYLL 2.3c, a year's average."""
    spline = read_model(MODEL_FILE)["log10_flux"]
    cos_zenith = np.linspace(-1, 1, 101)
    log_energy = np.linspace(spline.knots[1][0], spline.knots[1][-1], 83)
    return Atmosphere(cos_zenith, 10**log_energy, 10 ** spline.on_grid(cos_zenith, log_energy))
