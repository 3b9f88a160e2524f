"""A flare that is too weak to join the fit is listed all the same."""

import pandas as pd

from benchmarks._real_skies import flare, signal, source_at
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
