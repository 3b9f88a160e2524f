"""The likelihood-ratio scan of a release's sky, and its hot spots."""

import numpy as np
import pandas as pd

from nucalib.frequentist.scan import scan, scan_pixels
from nucalib.sky.angles import separation
from nucalib.study.llh_query import LlhQuery, LlhResult, require_affordable

_HOT_SPOTS = 10
_HOT_SPOT_RADIUS = np.radians(2)


def scan_sky(query: LlhQuery) -> LlhResult:
    """Fit every pixel of nside `query.scan` in the region. The summary holds the hot spots."""
    pixels = scan_pixels(query.scan or 0, query.scan_region())
    require_affordable(len(pixels) * query.scan_trials + pixels["dec"].nunique() * query.trials)
    sample, settings, note = query.sample()
    fits = scan(
        sample,
        pixels,
        query.spectra(sample.detector),
        trials=query.trials,
        scan_trials=query.scan_trials,
        seed=query.seed,
        cores=query.cores,
    )
    fits = fits.assign(ra_deg=np.degrees(fits["ra"]), dec_deg=np.degrees(fits["dec"]))
    tables = {"summary": _hot_spots(fits), "scan": fits}
    inner = fits.columns.intersection(["ra", "dec", "p_ranking"])
    return LlhResult(settings, note, {k: table.drop(columns=inner) for k, table in tables.items()})


def _hot_spots(fits: pd.DataFrame) -> pd.DataFrame:
    """The most significant pixels, each well away from every better one."""
    ranked = fits.dropna(subset="ts").sort_values("ts", ascending=False, kind="stable")
    if "p_ranking" in fits:
        ranked = ranked.sort_values("p_ranking", kind="stable")
    spots: list[pd.DataFrame] = []
    while len(spots) < _HOT_SPOTS and not ranked.empty:
        spots.append(ranked[:1])
        ra, dec = ranked["ra"].to_numpy(), ranked["dec"].to_numpy()
        ranked = ranked[separation(ra[0], dec[0], ra, dec) > _HOT_SPOT_RADIUS]
    table = pd.concat(spots, ignore_index=True)
    table.insert(0, "name", [f"hot spot {number + 1}" for number in range(len(table))])
    return table
