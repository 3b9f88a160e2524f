"""The Bayesian fit of a release: one source, a catalogue's one by one, or all of them jointly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nucalib.bayes import Fit, fit
from nucalib.bayes.associations import origin_probabilities
from nucalib.bayes.compiler import compiled_program
from nucalib.bayes.posterior import posterior_draws, posterior_tree
from nucalib.bayes.summary import source_summary
from nucalib.calibration.population import sidak
from nucalib.parallel import mapped
from nucalib.simulate import stream
from nucalib.sky import Source
from nucalib.sky.angles import separation
from nucalib.study.fit_models import RealData
from nucalib.study.fit_priors import described, prior_sensitivity
from nucalib.study.fit_query import FitQuery, FitResult

MOST_DETAILED = 3
# With several sources, only events this likely to be a source's are listed.
_LEAST_LISTED = 0.01
_USED_KEYS = ("likelihood", "background", "atmosphere", "ang_err_systematic", "selection", "sky")


@dataclass(frozen=True, eq=False)
class _Findings:
    summary: pd.DataFrame
    associations: pd.DataFrame
    posterior: xr.DataTree


def fit_sources(query: FitQuery) -> FitResult:
    """All that `nucalib fit` finds, with no file written."""
    sources, config = query.sources(), query.study_config()
    data = RealData.of(query, config)
    data.require_fittable(sources)
    executable, is_one_fit = compiled_program(), bool(query.joint) or len(sources) == 1

    def examine(group: Sequence[Source], whole: bool) -> _Findings:
        rng = _rng(query, group, "fit")
        result = fit(*data.region(group, query.joint or "independent"), rng, executable)
        draws = {"posterior": posterior_draws(result)}
        tree = posterior_tree(result, rng) if whole else xr.DataTree.from_dict(draws)
        least = 0.0 if len(sources) == 1 else _LEAST_LISTED
        return _Findings(_summary(result), _associations(result, least), tree)

    groups = [sources] if is_one_fit else [[source] for source in sources]
    found = mapped(lambda group: examine(group, is_one_fit), groups, query.cores)
    summary = pd.concat([one.summary for one in found], ignore_index=True)
    if query.trials:
        summary = summary.join(_p_values(data, sources, query))
    best = summary["log_odds"].nlargest(MOST_DETAILED).index.tolist()
    if is_one_fit:
        posterior = found[0].posterior
        details = {sources[k].name: (posterior, k) for k in best}
    else:
        posterior = _side_by_side([one.posterior for one in found])
        trees = mapped(lambda k: examine([sources[k]], True).posterior, best, query.cores)
        details = {sources[k].name: (tree, 0) for k, tree in zip(best, trees, strict=True)}
    sensitivities = mapped(
        lambda k: prior_sensitivity(data, sources[k], _rng(query, [sources[k]], "priors")),
        best,
        query.cores,
    )
    tables = {
        "summary": summary,
        "associations": pd.concat([one.associations for one in found], ignore_index=True),
        "prior_sensitivity": pd.concat(sensitivities, ignore_index=True),
    }
    return FitResult(_settings(query, data), _notes(data), tables, posterior, details)


def _rng(query: FitQuery, sources: Sequence[Source], purpose: str) -> np.random.Generator:
    """A source gets the same answer alone as in any catalogue."""
    return stream(query.seed, purpose, *(f"{s.ra:.9f} {s.dec:.9f}" for s in sources))


def _summary(result: Fit) -> pd.DataFrame:
    sources = result.model.sources
    ra, dec = np.degrees([(source.ra, source.dec) for source in sources]).round(10).T
    redshift = np.array([source.redshift for source in sources], float)
    return source_summary(result).assign(
        ra_deg=ra, dec_deg=dec, redshift=redshift, n_events=len(result.events)
    )


def _p_values(data: RealData, sources: Sequence[Source], query: FitQuery) -> pd.DataFrame:
    cores_each = query.cores if len(sources) == 1 else 1
    counted = mapped(lambda source: data.p_value(source, query, cores_each), sources, query.cores)
    table = pd.DataFrame(
        [(c.p_value, "trials" if c.reaching else "upper bound", c.trials) for c in counted],
        columns=["p_value", "p_value_basis", "n_trials"],
    )
    if len(sources) > 1:
        table["p_post_trial"] = sidak(table["p_value"].to_numpy(), len(sources))
    return table


def _associations(result: Fit, least: float) -> pd.DataFrame:
    """A row for each source and event, with the likeliest events first."""
    model, events, origin = result.model, result.events, origin_probabilities(result, 2000)
    parts = []
    for number, source in enumerate(model.sources):
        rows = np.argsort(-origin[:, number], kind="stable")[: (origin[:, number] >= least).sum()]
        own = events[rows]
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


def _side_by_side(trees: Sequence[xr.DataTree]) -> xr.DataTree:
    """Separate fits along `source`, each cut to the fewest draws that any has."""
    draws = [tree["posterior"].to_dataset().drop_vars("n_total") for tree in trees]
    joined = xr.concat(draws, "source", data_vars="all", join="inner")
    return xr.DataTree.from_dict({"posterior": joined.transpose("chain", "draw", "source")})


def _settings(query: FitQuery, data: RealData) -> dict[str, Any]:
    return query.resolved() | {
        "seasons": data.real_sky.detector.season_names,
        "events": vars(data.counts) | {"used": data.counts.used},
        "model": data.config.resolved(*_USED_KEYS, "priors", "source_priors"),
    }


def _notes(data: RealData) -> list[str]:
    config, sky = data.config, data.real_sky
    events = f"{', '.join(sky.detector.season_names)}: {data.counts}."
    if (in_window := int(sky.in_window.sum())) < data.counts.used:
        events += f" The time window holds {in_window:,} of them."
    background = "estimated from the data" if config.background == "data" else "MCEq plus diffuse"
    shape = config.sky.source_spectrum.shape.replace("_", " ")
    priors = f"Priors: {described(config.priors, data.sky.source_spectrum)}."
    if config.source_priors:
        priors += f" These have their own: {', '.join(config.source_priors)}."
    return [
        events,
        f"Events within {config.selection.radius:g}° and above "
        f"{config.selection.min_energy_reco:g} GeV; background {background}; {config.likelihood} "
        f"likelihood; spectrum: {shape}.",
        priors,
    ]
