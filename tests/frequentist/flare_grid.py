"""The best single flare on a dense grid, with no seeds and no climbing."""

import numpy as np
from numba import njit

from nucalib.frequentist.flares import Flare
from nucalib.frequentist.flares.live_time import gaussian_moments


def grid_ts(ratio):
    """Equation 3 at the best of 60 durations × 13 indices × times a third of σ_T apart."""
    gammas, near, model = np.linspace(1, 4, 13), ratio.near, ratio.model
    nodes = ratio.spectra.position_of(gammas).round().astype(int)
    signal = (near.amplitude[:, None] * near.density[:, nodes]).T.copy()
    best, flare = -np.inf, None
    for sigma in np.geomspace(*ratio.settings.sigma_range, 60):
        steps = np.unique((3 * near.mjd / sigma).round()[:, None] + np.arange(-5, 6))
        times = steps * sigma / 3
        times = times[(times >= model.live.start.min()) & (times <= model.live.stop.max())]
        rates = model.near_rate[:, nodes]
        score, ns, node, t0 = _best(near.mjd, signal, rates, model.live, times, sigma)
        if score > best:
            uptime, own = gaussian_moments(model.live, t0, sigma)[:, 0], nodes[node]
            contained = (uptime @ model.near_rate[:, own]) / (uptime @ model.rate[:, own])
            best, flare = score, Flare(ns / contained, gammas[node], t0, sigma)
    return max(ratio.ts([flare]), 0)


@njit
def _best(mjd, signal, rate, live, times, sigma):
    best = (-np.inf, 1.0, 0, 0.0)
    for t0 in times:
        first, stop = np.searchsorted(mjd, t0 - 4 * sigma), np.searchsorted(mjd, t0 + 4 * sigma)
        uptime = gaussian_moments(live, t0, sigma)[:, 0]
        if first == stop or uptime.sum() == 0:
            continue
        profile = np.exp(-0.5 * ((mjd[first:stop] - t0) / sigma) ** 2)
        for node in range(len(signal)):
            x, ns = signal[node, first:stop] * profile / (rate[:, node] * uptime).sum(), 1.0
            if x.sum() <= 1:
                continue
            for _ in range(1 if x.size == 1 else 25):
                ns = (ns * x / (1 + ns * x)).sum()
            score = np.log1p(ns * x).sum() - ns + np.log(uptime.sum())
            if score > best[0]:
                best = (score, ns, node, t0)
    return best
