"""What the ensembles of joint fits show, from their table of rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import logit

from nucalib.config import Config
from nucalib.config.population import PAPER
from nucalib.stages.paper import published as paper_values
from nucalib.study.joint.skies import LIST_ROW
from nucalib.study.tables.detection import rate_columns, threshold_table
from nucalib.study.tables.estimates import bias_table, coverage_table

ANY_SOURCE, TOTAL = "any source", "total"
QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_POSITION = ["dec_deg", "redshift", "gamma_injected"]


def joint_tables(config: Config, fits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A table has no rows if its kind of sky was not simulated."""
    coverage, bias = total_tables(fits)
    return {
        "joint_stated": stated_table(fits, published=config.population.sources == PAPER),
        "joint_fixed_alpha": joint_alpha_table(fits, config.calibration.alpha),
        "joint_thresholds": joint_threshold_table(fits, config.calibration.target_rates),
        "joint_coverage": coverage,
        "joint_bias": bias,
    }


def stated_table(fits: pd.DataFrame, published: bool) -> pd.DataFrame:
    """Quantiles over skies of each Pr(n̄_j ≥ 1) and of the total's lower bound.

    `skies_below` and `skies_above` count those beyond the paper's value at the precision that it
    is printed with: its bounds are rounded down to whole numbers.
    """
    rows, stated = [], fits[fits["kind"] == "stated"]
    for _, skies in stated.groupby(["case", "source"], sort=False):
        case, source = skies["case"].iloc[0], skies["source"].iloc[0]
        quantity = "n_lower_bound" if source == LIST_ROW else "p_detect"
        values = skies[f"bayes_{quantity}"].to_numpy()
        row = {"case": case, "source": source, "quantity": quantity, "n_trials": values.size}
        row |= dict(zip(QUANTILES, np.quantile(values, list(QUANTILES.values())), strict=True))
        if published and case in paper_values.TABLE_4:
            if source == LIST_ROW:
                paper: float = paper_values.LOWER_BOUNDS[case]
                low, high = paper, paper + 1
            else:
                paper = paper_values.TABLE_4[case][source - 1]
                low, high = (paper + side * paper_values.TABLE_4_STEP for side in (-0.5, 0.5))
            below, above = np.sum(values < low), np.sum(values >= high)
            row |= {"paper": paper, "skies_below": below, "skies_above": above}
        rows.append(row | {"n_flagged": np.sum(~skies["bayes_converged"])})
    counts = ["skies_below", "skies_above"]
    columns = ["case", "source", "quantity", "n_trials", *QUANTILES, "paper", *counts, "n_flagged"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(counts, "Int64"))


def joint_alpha_table(fits: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """How often background alone passes a fixed α, for each subject of `background_subjects`."""
    rows = [
        {"case": case, "subject": subject, "alpha": alpha}
        | rate_columns(
            "rate",
            "n_false",
            skies["bayes_statistic"].to_numpy() > logit(alpha),
            skies["bayes_converged"].to_numpy(bool),
        )
        for (case, subject), skies in background_subjects(fits).groupby(
            ["case", "subject"], sort=False
        )
    ]
    return pd.DataFrame(rows, columns=None if rows else ["case", "subject", "alpha"])


def joint_threshold_table(fits: pd.DataFrame, target_rates: Sequence[float]) -> pd.DataFrame:
    """`threshold_table` for each subject of `background_subjects`."""
    skies = background_subjects(fits)
    # The parity of `replicate` splits the skies in two. With an even number of populations, plain
    # numbers would give each half populations of its own.
    rounds = skies["replicate"] // (fits["population"].max() + 1)
    skies = skies.assign(
        replicate=skies["population"] + rounds, scenario=skies["case"] + "/" + skies["subject"]
    )
    return _relabelled(threshold_table(_without_position(skies), target_rates), "subject")


def background_subjects(fits: pd.DataFrame) -> pd.DataFrame:
    """Background rows, whose `bayes_statistic` is the log odds that their `subject` is detected.

    That is a source, as #j; `ANY_SOURCE`, at least one of them; or `TOTAL`, a summed n̄ ≥ 1.
    """
    skies = fits[fits["kind"] == "background"]
    lists, sources = (skies[(skies["source"] == LIST_ROW) == whole] for whole in (True, False))
    return pd.concat(
        [
            sources.assign(subject="#" + sources["source"].astype(str)),
            lists.assign(subject=ANY_SOURCE),
            lists.assign(subject=TOTAL, bayes_statistic=lists["bayes_total_log_odds"]),
        ],
        ignore_index=True,
    )


def total_tables(fits: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Coverage and bias of the total n̄. An empty list has nothing to estimate, and is left out."""
    lists = fits[(fits["source"] == LIST_ROW) & (fits["n_sources"] > 0)]
    lists = lists[lists["kind"].isin(["fixed", "prior"])]
    lists = lists.assign(scenario=lists["case"] + "/" + lists["kind"], n_injected=np.nan)
    truths = lists.groupby("scenario")["true_n"].mean()
    tables = []
    for table_of in (coverage_table, bias_table):
        table = table_of(_without_position(lists), ["n"])
        table = table.assign(n_injected=table["scenario"].map(truths), parameter="n_total")
        table = _relabelled(table.drop(columns=["truth", "method"]), "truth")
        tables.append(table.rename(columns={"n_injected": "mean_true_n"}))
    return tables[0], tables[1]


def _without_position(skies: pd.DataFrame) -> pd.DataFrame:
    """A list has no one position, with which the single-source tables label their rows."""
    return skies.assign(**dict.fromkeys(_POSITION, np.nan)).drop(columns="name", errors="ignore")


def _relabelled(table: pd.DataFrame, second: str) -> pd.DataFrame:
    labels = pd.DataFrame([name.split("/") for name in table["scenario"]], columns=["case", second])
    return labels.join(table.drop(columns=["scenario", *_POSITION], errors="ignore"))
