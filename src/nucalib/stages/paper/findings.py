"""What the fits of the paper's one sky found, in plain sentences."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from nucalib.plots.wording import listed, probability
from nucalib.stages.paper.figures import CASE_NAMES

_MOST_NAMED = 8


def single_source_findings(tree: xr.DataTree, source: pd.Series, alpha: float) -> list[str]:
    """Return sentences on one source's fit, its associated events and its predictive checks."""
    fit = tree["summary"].to_dataset().to_dataframe().iloc[0]
    own = tree["observed_data"]["component"].to_numpy() == 0
    confident = tree["associations"]["origin"].to_numpy()[:, 0] > alpha
    least_p = min(float(check["p_value"]) for check in tree["checks"].children.values())
    return [
        f"Fitted alone, {source['name']} has Pr(n̄ ≥ 1) = {probability(fit['p_detect'])}. Its "
        f"n̄ is {fit['n_mean']:.1f} (90% interval {fit['n_lo']:.1f} to {fit['n_hi']:.1f}) and its "
        f"γ is {fit['gamma_mean']:.2f} ({fit['gamma_lo']:.2f} to {fit['gamma_hi']:.2f}); the "
        f"simulation gave it {own.sum()} of the region's {own.size:,} events, with "
        f"γ = {source['index']:.2f}.",
        f"Events associated with it at a probability above {alpha:g}: {confident.sum()}, of which "
        f"it made {np.sum(confident & own)}. The least p-value of the "
        f"{len(tree['checks'].children)} posterior predictive checks is {least_p:.2f}.",
    ]


def joint_findings(
    table_3: pd.DataFrame, table_4: pd.DataFrame, totals: pd.DataFrame, alpha: float
) -> list[str]:
    """Return, for each case, the sources with Pr(n̄ ≥ 1) > `alpha` and the total n̄, in words."""

    def detected(column: str) -> str:
        numbers = [f"#{number}" for number in table_4["source"][table_4[column] > alpha]]
        if len(numbers) > _MOST_NAMED:
            return f"{len(numbers)} sources"
        return listed(numbers) if numbers else "no source"

    findings = []
    for total in totals.to_dict("records"):
        case = total["case"]
        finding = (
            f"The joint fit of {CASE_NAMES[case]} detects {detected(case)} at α = {alpha:g}. It "
            f"puts the total n̄ at {total['n_mean']:.1f}, against "
            f"{table_3['n_signal_joint'].sum()} simulated events, and above "
            f"{total['n_lower_bound']:.1f} with probability 0.95."
        )
        if f"paper_{case}" in table_4:
            finding += (
                f" On its own sky the paper detects {detected(f'paper_{case}')}, with a bound of "
                f"{total['paper_n_lower_bound']:.0f}."
            )
        findings.append(finding)
    return findings


def convergence_findings(single: xr.DataTree, joint: Mapping[str, xr.DataTree]) -> list[str]:
    """Return a sentence that names the fits that did not converge, or none if all did."""
    kept = single["kept_events"].children
    flagged = [
        *(f"the single source with {n} events" for n, fit in kept.items() if not fit["converged"]),
        *(CASE_NAMES[c] for c, tree in joint.items() if not tree["summary"]["converged"].all()),
    ]
    return [f"These fits did NOT converge: {listed(flagged)}."] if flagged else []
