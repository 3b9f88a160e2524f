"""The Stan fit of a replicate, as columns of its row."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from nucalib.analysis.methods.bayes.fits import Fits, stan_fits
from nucalib.bayes import Fit
from nucalib.study.methods.estimate_columns import estimate_columns
from nucalib.study.replicates import Replicate, reported_quantities
from nucalib.study.tables.ranks import rank_columns
from nucalib.study.tables.reliability import association_columns


def bayes_method(
    executable: Path | None = None, compressed: bool = True
) -> Callable[[Replicate], dict[str, float]]:
    """Return the method. Sources that are tested in one sky share its fit."""
    last: list[tuple[object, Fits]] = []

    def method(replicate: Replicate) -> dict[str, float]:
        events, analysis, rng = replicate.events, replicate.analysis, replicate.rng("bayes")
        if not last or last[0][0] is not events:
            intervals = replicate.checks_intervals
            last[:] = [
                (events, stan_fits(events, analysis, rng, executable, compressed, intervals))
            ]
        fits, from_prior = last[0][1], replicate.scenario.kind == "prior"
        result, columns = fits.detection, _detection_columns(fits.detection, replicate.place)
        if replicate.has_source or not analysis.config.analysis:
            columns |= estimate_columns(
                replicate, fits.estimates.model, fits.estimates.mixture, fits.estimates.theta
            )
        if replicate.place is None:
            total = reported_quantities(result.model, result.theta, None)["n"]
            # Half a draw on each side keeps the odds finite.
            columns["total_log_odds"] = logit((np.sum(total >= 1) + 0.5) / (total.size + 1))
        elif not analysis.pooling and len(analysis.sources) == 1:
            columns |= association_columns(result, binned=from_prior)
        is_whole = replicate.place is None or not analysis.pooling
        if from_prior and is_whole and len(result.model.priors) == len(replicate.world.priors):
            columns |= rank_columns(result, replicate.theta)
        return columns | {"converged": fits.converged}

    return method


def _detection_columns(result: Fit, place: int | None) -> dict[str, float]:
    """Return a source's log odds and the fit's diagnostics; for None, the greatest of a list's."""
    log_odds = float(result.log_odds.max() if place is None else result.log_odds[place])
    return {
        "statistic": log_odds,
        "p_detect": float(expit(log_odds)),
        "converged": result.converged,
        **asdict(result.diagnostics),
        "attempts": result.attempts,
        "kept_events": result.kept_events,
    }
