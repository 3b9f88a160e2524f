"""A flare that is too weak to join the fit is listed all the same."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks._real_skies import flare, signal, source_at
from benchmarks._releases import fill_ten_seasons, unpacked_release
from nucalib.analysis.analysis import Analysis
from nucalib.api import FlareQuery
from nucalib.frequentist.flares import Flare, FlareInjection, FlareSample
from nucalib.simulate import stream

TXS = source_at(77.35, 5.7)


def test_a_second_flare_is_listed_with_its_false_alarm_probability(ask, detector, sky_with):
    rng = stream(1)
    flares = [
        flare(rng, detector, signal(rng, detector, TXS, events), t0, sigma)
        for events, t0, sigma in ((25, 55_800, 20), (3, 56_000, 1))
    ]
    place, sky = ["--ra", 77.35, "--dec", 5.7], sky_with(*flares)
    answer = ask("flares", *place, "--min-ts", 40, data=sky)
    assert len(answer["summary"]) == 1
    weaker = answer["weaker_flares"].iloc[0]
    assert abs(weaker["t0_mjd"] - 56_000) < 3
    assert 0 < weaker["false_alarm_probability"] < 0.5
    assert "Weaker, and not in the fit: MJD" in answer.text
    usual = ask("flares", *place, data=sky)
    listed = pd.concat([usual["summary"], usual["weaker_flares"]])["t0_mjd"]
    assert (abs(listed - 56_000) < 3).sum() == (abs(listed - 55_800) < 20).sum() == 1


def test_both_published_flares_of_txs_are_listed_as_often_as_the_paper_would(release, tmp_path):
    """Table 2 of Abbasi et al. (2021), in ten seasons of scrambled events."""
    published = [Flare(10.0, 2.2, 57_000, 62), Flare(7.6, 2.6, 58_020, 42)]
    fill_ten_seasons(folder := unpacked_release(tmp_path, release))
    query, rng = FlareQuery(data=folder, ra=77.35, dec=5.7), stream(2)
    search = query.search(FlareSample(Analysis.read(query).sample.for_ratios("table")[0]), TXS)
    fitted, listed, by_the_papers_rule = [], [], []

    def has_both(flares):
        return all(any(abs(f.t0 - one.t0) < 2 * one.sigma for f in flares) for one in published)

    for ratio in FlareInjection(search, published).trials(rng, rng.poisson(17.6, 200)):
        flares = ratio.best.flares
        fitted.append(has_both(flares))
        listed.append(has_both([*flares, *(flare for flare, _ in ratio.weaker_flares(flares))]))
        loose = replace(ratio, settings=replace(ratio.settings, min_ts=2))
        by_the_papers_rule.append(has_both(loose.best.flares))
    assert np.mean(listed) >= np.mean(by_the_papers_rule) > np.mean(fitted)
