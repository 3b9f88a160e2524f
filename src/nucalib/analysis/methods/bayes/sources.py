"""The Bayesian fit of a release: each source with its neighbours, or all of them jointly."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import BLENDED, WHOLE_LIST, null_conditions, stan_fits
from nucalib.analysis.methods.bayes.list_totals import (
    claimed_totals,
    shared_estimates,
    shared_limits,
)
from nucalib.analysis.methods.bayes.notes import RECORDED_KEYS, model_notes, used_keys
from nucalib.analysis.methods.bayes.priors import prior_sensitivity
from nucalib.analysis.methods.bayes.query import FitQuery, FitResult
from nucalib.analysis.methods.bayes.significance import SourceTests, joint_test, source_tests
from nucalib.analysis.neighbours.finding import neighbour_names
from nucalib.analysis.queries import arguments
from nucalib.analysis.queries.ignored import ignored_keys
from nucalib.analysis.queries.query import MOST_DESCRIBED, best_first
from nucalib.analysis.result import label_units
from nucalib.analysis.significance.p_values import is_testable
from nucalib.bayes import Fit
from nucalib.bayes.associations import origin_probabilities
from nucalib.bayes.limits import upper_limits
from nucalib.bayes.model import Pooling
from nucalib.bayes.posterior import posterior_draws, posterior_tree, sample_stats, without_empty
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.summary import source_summary
from nucalib.calibration.thresholds import tied
from nucalib.errors import naming_arguments
from nucalib.parallel import mapped
from nucalib.simulate import stream
from nucalib.sky import Source
from nucalib.sky.angles import separation

# With several sources, only events this likely to be a source's are listed.
_LEAST_LISTED = 0.01
# What stays of a source that the data can't tell from the background.
_KEPT_AT_POLE = (
    "^(name|quantity|spectrum|gamma|level|p_detect|log_odds.*|converged|.*_deg|redshift)$"
)


@dataclass(frozen=True)
class Group:
    """Sources that are fitted together, by their numbers, of which some are `reported`."""

    members: tuple[int, ...]
    reported: tuple[int, ...]
    pooling: Pooling | None = None


@dataclass(frozen=True, eq=False)
class _Findings:
    """The `tables` have the rows of the reported sources, and the `posterior` all of the group."""

    tables: dict[str, pd.DataFrame]
    posterior: xr.DataTree


@naming_arguments()
def fit_sources(query: FitQuery) -> FitResult:
    """All that `nucalib fit` finds, with no file written."""
    arguments.require_query(query, FitQuery)
    analysis = Analysis.read(query, query.joint)
    analysis.require_fittable()
    sources, config, sample = analysis.sources, analysis.config, analysis.sample
    compiled_program()  # once, for all workers
    everyone, names = tuple(range(len(sources))), [source.name for source in sources]
    joint = None
    if query.joint:
        tested = max(everyone, key=lambda k: is_testable(sources[k], analysis.sample.real_sky))
        reported = (tested,) if query.joint == "shared" else everyone
        joint = _examine(analysis, query, Group(everyone, reported, query.joint), whole=True)
    tests = source_tests(analysis, query)
    # A shared fit has one result, the list's. Each source's own come from fits without pooling.
    if joint and query.joint != "shared":
        groups, found = [Group(everyone, everyone)], [joint]
    else:
        groups, whole = fitted_groups(tests.neighbours), len(sources) == 1
        found = mapped(lambda g: _examine(analysis, query, g, whole), groups, query.cores)
    tables = {
        name: _in_order([one.tables[name] for one in found], names) for name in found[0].tables
    }
    summary = tables["summary"] = tables["summary"].join(tests.columns)
    if any(tests.neighbours):
        summary["neighbours"] = neighbour_names(sources, tests.neighbours)
    best = best_first(summary, "log_odds").index[:MOST_DESCRIBED].tolist()

    def detail(number: int) -> tuple[xr.DataTree, int]:
        group, tree = next(
            (g, one.posterior) for g, one in zip(groups, found, strict=True) if number in g.reported
        )
        if "summary" not in tree:
            tree = _examine(analysis, query, group, whole=True).posterior
        return tree, group.members.index(number)

    details = mapped(detail, best, 1 if "summary" in found[0].posterior else query.cores)
    sensitivities = mapped(
        lambda k: prior_sensitivity(analysis, sources[k], _rng(query, [sources[k]], "priors")),
        best,
        query.cores,
    )
    tables["prior_sensitivity"] = pd.concat(sensitivities, ignore_index=True)
    posterior, list_tests = _side_by_side(groups, found, names), tests.list_tests
    if joint:
        posterior, row = joint.posterior, joint_test(analysis, query)
        totals = claimed_totals(posterior, summary, row)
        posterior["summary"] = posterior["summary"].to_dataset().assign(totals)
        if query.joint == "shared":
            row |= shared_estimates(joint.tables["summary"])
            limits = shared_limits(joint.tables["limits"], config.priors.normalisation)
            tables["limits"] = pd.concat([limits, tables["limits"]], ignore_index=True)
        list_tests = [row | totals, *list_tests]
    account = sample.account(query, config)
    tables |= account.tables
    if list_tests:
        tables["population"] = pd.DataFrame(list_tests)
    if window := sample.live_window:
        tables |= {name: window.with_fluences(tables[name]) for name in ("summary", "limits")}
    posterior["tests"] = _statistics(analysis, tests, tables, query.cores)
    return FitResult(
        query,
        account.settings | {"model": config.resolved(*RECORDED_KEYS)},
        account.notes + model_notes(analysis) + ignored_keys(query, used_keys(analysis)),
        tables,
        label_units(without_empty(posterior)),
        {names[k]: one for k, one in zip(best, details, strict=True)},
    )


def fitted_groups(neighbours: list[list[int]]) -> list[Group]:
    """Each source with its neighbours. Those that have the same company share one fit."""
    reported: dict[tuple[int, ...], list[int]] = {}
    for number, own in enumerate(neighbours):
        reported.setdefault(tuple(sorted([number, *own])), []).append(number)
    return [Group(members, tuple(own)) for members, own in reported.items()]


def _examine(analysis: Analysis, query: FitQuery, group: Group, whole: bool) -> _Findings:
    """Odds come from the priors of detection, and all else from those that `for_intervals` gives.

    Only a `whole` posterior has what the figures need.
    """
    own = [analysis.sources[number] for number in group.members]
    rng, places = _rng(query, own, "fit"), [group.members.index(k) for k in group.reported]
    together = analysis.only(own, group.pooling)
    fits = stan_fits(together.events, together, rng)
    detection, estimates = fits.detection, fits.estimates
    bounds = (
        analysis.config.sky.source_spectrum.energy_min,
        analysis.config.sky.source_spectrum.energy_max,
    )
    limits = upper_limits(estimates, bounds, query.level, sources=places)
    summary = source_summary(detection, estimates, query.level, limits)
    ra, dec = np.degrees([(source.ra, source.dec) for source in own]).round(10).T
    redshift = np.array([source.redshift for source in own], float)
    hidden = [source.name for source in own if not is_testable(source, analysis.sample.real_sky)]
    summary, limits = (_without_estimates(table, hidden) for table in (summary, limits))
    posterior = xr.DataTree.from_dict(
        {"posterior": posterior_draws(estimates), "sample_stats": sample_stats(estimates)}
    )
    if whole:
        posterior = posterior_tree(detection, rng, estimates, summary)
    summary = summary.assign(
        ra_deg=ra, dec_deg=dec, redshift=redshift, n_events=len(together.events)
    )
    least = 0.0 if len(analysis.sources) == 1 else _LEAST_LISTED
    associations = _associations(estimates, places, least)
    tables = {"summary": summary.iloc[places], "limits": limits, "associations": associations}
    return _Findings(tables, posterior)


def _statistics(
    analysis: Analysis, tests: SourceTests, tables: dict[str, pd.DataFrame], cores: int
) -> xr.Dataset:
    """What a stored calibration needs to give p-values: each statistic, and its conditions."""

    def of_source(number: int) -> list[tuple[str, str, float, str]]:
        source = analysis.sources[number]
        if not is_testable(source, analysis.sample.real_sky):
            return []
        if tests.neighbours[number]:
            return [(source.name, BLENDED, np.nan, "{}")]
        alone = analysis.only([source])
        values = {"log_bayes_factor": tests.log_bayes_factors[number]}
        if analysis.config.background == "model":  # for simulated skies, which quadrature fits
            mixture = alone.model.mixture(alone.events)
            values["log_odds"] = float(tied(fit_by_quadrature(alone.model, mixture).log_odds))
        conditions = json.dumps(null_conditions(alone))
        return [(source.name, *pair, conditions) for pair in values.items()]

    rows = [row for own in mapped(of_source, range(len(analysis.sources)), cores) for row in own]
    if analysis.pooling:
        value, conditions = tables["population"]["statistic"][0], null_conditions(analysis)
        rows.insert(0, (WHOLE_LIST, "log_bayes_factor", value, json.dumps(conditions)))
    kinds = {"name": str, "statistic": str, "value": float, "conditions": str}
    return xr.Dataset(
        {
            name: ("test", np.array([row[place] for row in rows], kind))
            for place, (name, kind) in enumerate(kinds.items())
        }
    )


def _rng(query: FitQuery, sources: Sequence[Source], purpose: str) -> np.random.Generator:
    """A source without neighbours gets the same answer alone as in any catalogue."""
    return stream(query.seed, purpose, *(f"{s.ra:.9f} {s.dec:.9f}" for s in sources))


def _without_estimates(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    blank = table.columns.difference(table.filter(regex=_KEPT_AT_POLE).columns)
    return table.assign(**{c: table[c].mask(table["name"].isin(names)) for c in blank})


def _in_order(parts: Sequence[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """All rows, by their source's place in the catalogue."""
    place = {name: number for number, name in enumerate(names)}
    table = pd.concat(parts, ignore_index=True)
    return table.sort_values("name", key=lambda c: c.map(place), kind="stable", ignore_index=True)


def _associations(result: Fit, places: Sequence[int], least: float) -> pd.DataFrame:
    """A row for each of some sources and each event, with the likeliest events first."""
    model, events, origin = result.model, result.events, origin_probabilities(result, 2000)
    parts = []
    for number in places:
        rows = np.argsort(-origin[:, number], kind="stable")[: (origin[:, number] >= least).sum()]
        source, own = model.sources[number], events[rows]
        columns = {
            "name": source.name,
            "probability": origin[rows, number],
            "season": np.array(model.detector.season_names)[own.season],
            "mjd": own.mjd,
            "ra_deg": np.degrees(own.ra).round(10),
            "dec_deg": np.degrees(own.dec).round(10),
            "ang_err_deg": np.degrees(own.ang_err).round(10),
            "log_energy_reco": own.log_energy_reco,
            "offset_deg": np.degrees(separation(source.ra, source.dec, own.ra, own.dec)),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts)


def _side_by_side(
    groups: Sequence[Group], found: Sequence[_Findings], names: list[str]
) -> xr.DataTree:
    """Separate fits along `source`, each cut to the fewest draws that any has.

    ArviZ takes one record of the sampler for each draw. The fits are independent, so their log
    densities, energies and steps add, and a draw has diverged if any of them has.
    """
    if "summary" in found[0].posterior:
        return found[0].posterior
    draws = [
        one.posterior["posterior"].to_dataset().sel(source=[names[k] for k in group.reported])
        for group, one in zip(groups, found, strict=True)
    ]
    joined = xr.concat(draws, "source", data_vars="all", join="inner").drop_vars("n_total")
    joined = joined.sel(source=names).transpose("chain", "draw", "source")
    each = xr.concat(
        [one.posterior["sample_stats"].to_dataset() for one in found], "fit", join="inner"
    )
    stats = each[["lp", "energy", "n_steps"]].sum("fit")
    stats = stats.merge(each[["diverging", "tree_depth"]].max("fit"))
    return xr.DataTree.from_dict({"posterior": joined, "sample_stats": stats})
