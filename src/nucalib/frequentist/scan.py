"""The fit at every HEALPix pixel of a region."""

import numpy as np
import pandas as pd
from astropy_healpix import HEALPix

from nucalib.arrays import FloatArray, IntArray
from nucalib.calibration.tails import NullDistribution, Ranking, rank_among_best
from nucalib.errors import InputError
from nucalib.frequentist.search import Sample
from nucalib.frequentist.spectra import SpectrumFamily
from nucalib.parallel import mapped
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Region, Source
from nucalib.sky.footprint import NoExposure

MAX_NSIDE, MAX_PIXELS = 8192, 4_000_000
# In a cut-out, a ring's pixels share their trials only between these angles from its edge.
_DEPTHS = np.radians([0.3, 1, 2.5])


def scan_pixels(nside: int, region: Region) -> pd.DataFrame:
    """Return `pixel` (RING order), and `ra` and `dec` in radians, of the centres in the region."""
    if not 1 <= nside <= MAX_NSIDE or nside & (nside - 1):
        raise InputError(f"nside is {nside}; it must be a power of 2, up to {MAX_NSIDE}.")
    solid_angle = min(region.summed_solid_angle, region.within.solid_angle)
    if (count := 3 * nside**2 * solid_angle / np.pi) > MAX_PIXELS:
        raise InputError(f"This scan has {count:,.0f} pixels, and the limit is {MAX_PIXELS:,}.")
    if region.dec_range[0] >= region.dec_range[1]:
        raise InputError(f"The scan's region lies outside the events, which cover {region.within}.")
    grid = HEALPix(nside, "ring")
    # In RING order, pixel numbers run evenly with sin δ to within one ring.
    last, first = (1 - np.sin(region.dec_range)) / 2 * grid.npix + [4 * nside, -4 * nside]
    parts = []
    for start in range(max(int(first), 0), min(int(last) + 1, grid.npix), MAX_PIXELS):
        pixel = np.arange(start, min(start + MAX_PIXELS, int(last) + 1, grid.npix))
        ra, dec = (angle.rad for angle in grid.healpix_to_lonlat(pixel))
        parts.append(pd.DataFrame({"pixel": pixel, "ra": ra, "dec": dec})[region.contains(ra, dec)])
    pixels = pd.concat(parts, ignore_index=True)
    if pixels.empty:
        raise InputError(f"No pixel of nside {nside} has its centre in the region; raise nside.")
    return pixels


def scan(
    sample: Sample,
    pixels: pd.DataFrame,
    spectra: SpectrumFamily | None = None,
    *,
    trials: int = 0,
    scan_trials: int = 0,
    seed: int = 0,
    cores: int = 1,
) -> pd.DataFrame:
    """Return `pixels` with `ts`, `ns`, `gamma` and `flux_1tev`; NaN where the data say nothing.

    `trials` scrambles for each ring of pixels add `p_value`, and `p_ranking`, which is never a mere
    bound and so compares rings. `scan_trials` scans of scrambled skies add `p_post_trial`: how
    often their best pixel has as low a `p_ranking`.
    """
    ra, dec = pixels["ra"].to_numpy(), pixels["dec"].to_numpy()
    depth = sample.footprint.depth(ra, dec)
    keys, scan_keys = scramble_keys(seed, trials), scramble_keys(seed, scan_trials, "scan")

    def fit_ring(rows: IntArray) -> tuple[pd.DataFrame, FloatArray]:
        middle = rows[np.argsort(depth[rows], kind="stable")[rows.size // 2]]
        try:
            search = sample.search(Source("this ring", ra[middle], dec[middle]), spectra=spectra)
        except NoExposure:
            return pd.DataFrame(), np.ones(scan_trials)
        moved = [search.at_ra(value) for value in ra[rows]]
        fits = pd.DataFrame([vars(pixel.observed().best) for pixel in moved], index=rows)
        fits["flux_1tev"] = search.signal.flux(fits["ns"].to_numpy(), fits["gamma"].to_numpy())
        if sample.footprint.cuts_ra:
            own = zip(moved, fits["ns"], fits["gamma"], strict=True)
            fits["flux_1tev"] = [float(pixel.signal.flux(ns, gamma)) for pixel, ns, gamma in own]
        if not trials:
            return fits, np.ones(scan_trials)
        null = NullDistribution(search.background_ts(keys))
        fits["p_value"] = null.p_value(fits["ts"].to_numpy())
        fits["p_value_basis"] = [null.p_value_basis(ts) for ts in fits["ts"]]
        ranking = Ranking(null.trials)
        fits["p_ranking"] = ranking.p_value(fits["ts"].to_numpy())
        scans = np.array([pixel.background_ts(scan_keys) for pixel in moved])
        return fits, ranking.p_value(scans.max(axis=0))

    groups = pd.Series(dec).groupby([-dec, np.digitize(depth, _DEPTHS)])
    rings = [np.asarray(rows) for rows in groups.indices.values()]
    fits, least_p = zip(*mapped(fit_ring, rings, cores), strict=True)
    if all(ring.empty for ring in fits):
        raise InputError("The data hold no events, or no effective area, in the scan's region.")
    found = pixels.reset_index(drop=True).join(pd.concat(ring for ring in fits if not ring.empty))
    if trials and scan_trials:
        best = rank_among_best(found["p_ranking"].to_numpy(), np.min(least_p, axis=0))
        found["p_post_trial"] = np.where(found["ts"].isna(), np.nan, best)
    return found
