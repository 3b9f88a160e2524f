"""The likelihood-ratio fit of a replicate, as columns of its row."""

from collections.abc import Callable

import numpy as np

from nucalib.analysis.methods.llh.region import RegionRatio
from nucalib.frequentist import Profile
from nucalib.sky import Source
from nucalib.study.replicates import Replicate


def llh_method() -> Callable[[Replicate], dict[str, float]]:
    """Return the method. `n` is ns, and `*_lo` and `*_hi` bound 90% profile intervals.

    `*_drop` is how far TS falls at the truth, which gives the coverage at any level.
    """
    ratios: dict[tuple[Source, ...], RegionRatio] = {}

    def method(replicate: Replicate) -> dict[str, float]:
        events, analysis = replicate.alone
        ratio_of = ratios.setdefault(analysis.sources, RegionRatio(analysis))
        ratio = ratio_of(events, analysis.background)
        fit = ratio.best
        columns = {
            "statistic": fit.ts,
            "converged": bool(np.isfinite(fit.ts)),
            "n": fit.ns,
            "gamma": fit.gamma,
            "flux_1tev": float(ratio.signal.flux(fit.ns, fit.gamma)),
        }
        if analysis.config.analysis and not replicate.has_source:
            return columns
        profile, n, gamma = (
            Profile(ratio),
            replicate.truth["n"],
            replicate.truth.get("gamma", np.nan),
        )
        intervals = profile.intervals(0.9)
        return columns | {
            "n_lo": intervals.ns_lo,
            "n_hi": intervals.ns_hi,
            "n_drop": np.nan if np.isnan(n) else profile.drop_at_ns(n),
            "gamma_lo": intervals.gamma_lo,
            "gamma_hi": intervals.gamma_hi,
            "gamma_drop": np.nan if np.isnan(gamma) else profile.drop_at_gamma(gamma),
        }

    return method
