"""The figures and the page of the track study, from its stored tables."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Picture, Table, Text, saved_picture, write_report
from nucalib.plots.tracks_display import event_display
from nucalib.stages.tracks import figures
from nucalib.tracks.prior import configured_prior

_ARRAYS = {"icecube": "IceCube-like", "amanda_b10": "AMANDA-B10-like", "sea": "ARCA-like"}
_METHODS = {"cuts": "likelihood fit and cuts", "bayes": "Bayesian fit", "odds": "P_s"}
_RATES = ["efficiency", "n_fakes", "fake_rate", "fake_rate_lo", "fake_rate_hi"]
_CAPTIONS = {
    "rejection": "Fake rate against signal efficiency, with 95% bands. A point is a method with "
    "no further cut; a triangle is a bound. The Bayesian fit's curve is a cut on the ratio of its "
    "best upgoing and downgoing maxima.",
    "background_tail": "Signal and background above a threshold.",
    "event_display": "An upgoing muon of middling size, and the likelihood fit's most convincing "
    "fake. Grey dots are untriggered modules. Of two coincident muons, one is drawn.",
    "resolution": "Upgoing muons' errors, with 95% bands.",
    "regimes": "Tracks through the middle of a dense, a real and a sparse array. Where the hits "
    "decide, the prior doesn't matter; where they say little, the odds are the prior's.",
    "reliability": "P_s against the share of signal, with 95% intervals.",
}


def write_tracks_report(folder: Path, config: Config) -> None:
    """Read `folder`/tables, and write `folder`/figures and `folder`/report.html."""
    tables = {path.stem: pd.read_csv(path) for path in (folder / "tables").glob("*.csv")}
    study, ratio = config.tracks.study, configured_prior(config.tracks.prior).muons_per_neutrino
    note = (
        f"Array: {_ARRAYS.get(study.array, Path(study.array).name)}, in {study.medium_name}. "
        f"Pandel delays, no showers. {ratio:,.0f} downgoing events for each upgoing one."
    )
    drawn = {
        "rejection": figures.rejection_figure(tables["curves"], tables["selections"]),
        "background_tail": figures.tail_figure(tables["background_tail"], tables["purity"]),
        "resolution": figures.resolution_figure(tables["resolution"]),
        "regimes": figures.regimes_figure(tables["regime_odds"], -math.log(ratio)),
        "reliability": figures.reliability_figure(tables["reliability"]),
        "event_display": event_display(tables["display"]),
    }
    own_model = (
        f"Events from the likelihood's own model in {study.medium_name}, at even prior odds."
    )
    notes = dict.fromkeys(drawn, note) | {"reliability": own_model}
    pictures = {
        name: saved_picture(figure, folder / "figures" / name, config, _CAPTIONS[name], notes[name])
        for name, figure in drawn.items()
    }
    chapters = [_rejection_chapter(tables, pictures), _fits_chapter(tables, pictures)]
    title = f"nucalib track reconstruction: {config.name}"
    write_report(folder / "report.html", title, chapters, config, note)


def _rejection_chapter(
    tables: Mapping[str, pd.DataFrame], pictures: Mapping[str, Picture]
) -> Chapter:
    selections, comparison = tables["selections"], tables["comparison"]
    plain, bayes = selections.iloc[0], selections.iloc[1]
    gain = f"at least {plain['fake_rate_lo'] / bayes['fake_rate_hi']:.3g} times fewer"
    if bayes["n_fakes"]:
        gain = f"{plain['fake_rate'] / bayes['fake_rate']:.3g} times fewer, and {gain}"
    findings = [
        f"The likelihood fit calls {plain['fake_rate']:.2g} of the background upgoing "
        f"({plain['n_fakes']} simulated events). The Bayesian fit leaves {bayes['n_fakes']}: by "
        f"weight {gain} (from the ends of the 95% intervals). It keeps "
        f"{bayes['well_pointed_kept']:.0%} of the upgoing tracks that the likelihood fit points "
        "to within 5°.",
        *(_verdict(comparison, rival) for rival in ("cuts", "bayes")),
        *(_purity_finding(row) for _, row in tables["purity"].iterrows()),
    ]
    kinds = list(selections.filter(like="from_"))
    body: list[Item] = [
        pictures["rejection"],
        Table.of(
            selections[["selection", *_RATES, *kinds]], "Each selection, and its fakes' origins."
        ),
        Table.of(
            comparison.replace({"method": _METHODS})[
                ["target_efficiency", "method", "threshold", *_RATES]
            ],
            "The methods at equal efficiency.",
        ),
        pictures["background_tail"],
        Text(
            text="Past the last simulated fake, the background is extrapolated: it is taken to "
            "fall as the signal reweighted by 1 / odds does. Rare background that the likelihood "
            "doesn't describe would break that. Only a counted threshold is free of this."
        ),
        Table.of(
            tables["purity"], "The cut for each purity, and the sample that would confirm it."
        ),
    ]
    return Chapter(title="Background rejection", findings=findings, body=body)


def _verdict(comparison: pd.DataFrame, rival: str) -> str:
    """Where P_s and another method differ by more than their intervals."""
    ours, theirs = (comparison[comparison["method"] == method] for method in ("odds", rival))
    both = ours.merge(theirs, on="target_efficiency", suffixes=("", "_rival"))
    outcomes = {
        "fewer": both["fake_rate_hi"] < both["fake_rate_lo_rival"],
        "more": both["fake_rate_lo"] > both["fake_rate_hi_rival"],
    }
    found = [
        f"{word} fakes at an efficiency of "
        + ", ".join(f"{efficiency:.0%}" for efficiency in both.loc[where, "target_efficiency"])
        for word, where in outcomes.items()
        if where.any()
    ]
    outcome = " and ".join(found) or "a fake rate that this sample can't tell apart"
    return f"Against the {_METHODS[rival]} at equal efficiency, P_s leaves {outcome}."


def _purity_finding(row: "pd.Series[float]") -> str:
    if math.isnan(row["log_odds_threshold"]):
        return f"No cut on P_s can be shown to give a purity of {row['target_purity']:g}."
    return (
        f"A purity of {row['target_purity']:g} needs P_s ≥ {row['p_signal_threshold']:.6g} "
        f"({row['basis']}), which keeps {row['efficiency']:.0%} of the signal. Counting alone "
        f"shows a purity of at least {row['counted_purity_lo']:.2g}."
    )


def _fits_chapter(tables: Mapping[str, pd.DataFrame], pictures: Mapping[str, Picture]) -> Chapter:
    bins, regimes = tables["reliability"], tables["regimes"]
    agreeing = bins["p_signal"].between(bins["share_lo"], bins["share_hi"]).sum()
    efficiencies = (f"{r.efficiency:.0%} at × {r.spacing:g}" for r in regimes.itertuples())
    findings = [
        f"On {bins['n_events'].sum()} events from the likelihood's own model, P_s lies in the 95% "
        f"interval of the share of signal in {agreeing} of {len(bins)} bins.",
        f"With the modules' spacing scaled, P_s > 0.5 keeps {', '.join(efficiencies)}.",
    ]
    body: list[Item] = [
        pictures["event_display"],
        pictures["resolution"],
        pictures["regimes"],
        Table.of(regimes, "Medians at each spacing, and the efficiency of P_s > 0.5."),
        pictures["reliability"],
    ]
    return Chapter(title="Fits and probabilities", findings=findings, body=body)
