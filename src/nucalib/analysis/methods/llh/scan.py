"""The likelihood-ratio scan of a release's sky, and its hot spots."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.llh.query import LlhQuery, LlhResult
from nucalib.analysis.methods.llh.steady_search import SteadySearch
from nucalib.analysis.significance.p_values import UNTESTED, is_testable
from nucalib.calibration.population import counted_or_bound, sidak, significance
from nucalib.calibration.tails import RESOLVING_COUNT
from nucalib.frequentist.scan import scan, scan_pixels
from nucalib.parallel import mapped
from nucalib.sky import Source
from nucalib.sky.angles import separation

type SearchAt = Callable[[float, float], SteadySearch]

_HOT_SPOTS = 10
_HOT_SPOT_RADIUS = np.radians(2)


def scan_sky(query: LlhQuery) -> LlhResult:
    """Fit every pixel of nside `query.scan` in the region. The summary holds the hot spots."""
    analysis = Analysis.read(query)
    sample, sky = analysis.sample.for_ratios(analysis.config.likelihood)
    pixels = scan_pixels(query.scan or 0, query.scan_region(sample.footprint))
    query.require_affordable(
        len(pixels) * query.scan_trials + pixels["dec"].nunique() * query.trials
    )
    spectra = query.spectra(sample.detector)

    def search_at(ra: float, dec: float) -> SteadySearch:
        return SteadySearch(sample.search(Source("hot spot", ra, dec), None, spectra), sky)

    fits = scan(
        sample,
        pixels,
        spectra,
        trials=query.trials,
        scan_trials=query.scan_trials,
        seed=query.seed,
        cores=query.cores,
    )
    fits = fits.assign(ra_deg=np.degrees(fits["ra"]), dec_deg=np.degrees(fits["dec"]))
    if query.trials:
        fits = _with_significance(query, search_at, fits)
    spots = _with_own_estimates(query, search_at, _hot_spots(fits).reset_index(drop=True))
    tables = {"summary": query.without_undefined(spots), "scan": query.without_undefined(fits)}
    inner = fits.columns.intersection(["ra", "dec", "p_ranking"])
    tables = {name: table.drop(columns=inner) for name, table in tables.items()}
    settings, notes, checks = query.account(analysis)
    return LlhResult(query, settings, notes, tables | checks, sample.footprint)


def _with_own_estimates(query: LlhQuery, search_at: SearchAt, spots: pd.DataFrame) -> pd.DataFrame:
    """Hot spots get the estimates of a source at their place, which is out of its background."""

    def estimates(row: int) -> tuple[float, float, float]:
        ratio = search_at(*spots.loc[row, ["ra", "dec"]]).ratio()
        best = ratio.best
        return best.ns, best.gamma, float(ratio.signal.flux(best.ns, best.gamma))

    ns, gamma, flux = np.transpose(mapped(estimates, spots.index.tolist(), query.cores))
    return spots.assign(ns=ns, gamma=gamma, flux_1tev=flux)


def _with_significance(query: LlhQuery, search_at: SearchAt, fits: pd.DataFrame) -> pd.DataFrame:
    """Hot spots beyond their ring's trials get their own test, and pixels at a pole get none."""
    poles = [dec for dec in fits["dec"].unique() if not is_testable(Source("ring", 0.0, dec))]
    at_pole = fits["dec"].isin(poles)
    fits.loc[at_pole, fits.columns.intersection(["p_value", "p_ranking", "p_post_trial"])] = np.nan
    fits.loc[at_pole, "p_value_basis"] = UNTESTED.basis

    def extended(row: int) -> tuple[float, str]:
        ts, test = search_at(*fits.loc[row, ["ra", "dec"]]).test(query.seed)
        found = test.p_value(ts, query.trials)
        return found.value, found.basis

    spots = _hot_spots(fits)
    rows = spots.index[spots["p_value"] * query.trials < RESOLVING_COUNT].tolist()
    for row, (value, basis) in zip(rows, mapped(extended, rows, query.cores), strict=True):
        fits.loc[row, ["p_value", "p_value_basis"]] = value, basis
    # Pixels are correlated, so Šidák's correction is only a bound.
    p_value = fits["p_value"].to_numpy()
    bound = sidak(p_value, int(fits["p_value"].count()))
    counted = fits["p_post_trial"].to_numpy() if query.scan_trials else bound
    post_trial, bases = counted_or_bound(counted, query.scan_trials, bound)
    return fits.assign(
        significance=significance(p_value),
        p_post_trial=post_trial,
        p_post_trial_basis=pd.Series(bases).where(fits["p_value"].notna()),
        significance_post_trial=significance(post_trial),
    )


def _hot_spots(fits: pd.DataFrame) -> pd.DataFrame:
    """The most significant pixels, each well away from every better one."""
    ranked = fits.dropna(subset="ts").sort_values("ts", ascending=False, kind="stable")
    if "p_ranking" in fits:
        ranked = ranked.sort_values("p_ranking", kind="stable")
    spots: list[pd.DataFrame] = []
    while len(spots) < _HOT_SPOTS and not ranked.empty:
        spots.append(ranked[:1])
        ra, dec = ranked["ra"].to_numpy(), ranked["dec"].to_numpy()
        ranked = ranked[
            (ranked["ts"] > 0) & (separation(ra[0], dec[0], ra, dec) > _HOT_SPOT_RADIUS)
        ]
    table = pd.concat(spots)
    table.insert(0, "name", [f"hot spot {number + 1}" for number in range(len(table))])
    return table
