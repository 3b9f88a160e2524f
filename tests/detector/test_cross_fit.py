"""The cross-fitted background."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from nucalib.detector import Events
from nucalib.detector.background.cross_fit import FOLDS, CrossFit, fold_of
from nucalib.detector.background.estimate import EventCensus
from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist.search import WHOLE_SKY


@pytest.fixture(scope="module")
def real(release):
    detector, events, _ = read_clean_events(release, ["IC40"])
    return detector, events, EventCensus.of(detector, events)


def test_folds_are_even_and_unrelated_between_nearby_events(real):
    events = real[1][np.lexsort([real[1].log_energy_reco, real[1].dec])]
    fold = fold_of(events)
    assert chisquare(np.bincount(fold[:-1:2] * FOLDS + fold[1::2])).pvalue > 1e-3


def test_neither_scrambles_nor_rounding_move_an_event_to_another_fold(real):
    events = real[1]
    moved = replace(events, ra=events.ra[::-1], mjd=events.mjd[::-1], dec=events.dec + 1e-9)
    assert (fold_of(moved) == fold_of(events)).all()


def test_an_event_has_no_say_in_its_own_density(real):
    _, events, census = real
    rare = events[[events.dec.argmax()]]
    cross_fit, nothing, whole = CrossFit.of(census, events), np.zeros(1), np.ones(1)

    def density(counts, weight):
        return counts.without(rare, weight).estimate("table").density(rare).item()

    assert density(census, whole) < 0.9 * density(census, nothing)
    assert density(cross_fit, whole) == density(cross_fit, nothing)
    others = events[(fold_of(events) == fold_of(rare)) & (events.dec < rare.dec)]
    assert density(cross_fit, nothing) == pytest.approx(
        density(census.without(others, np.ones(len(others))), whole)
    )


def test_it_expects_as_many_events_as_there_are(real):
    _, events, census = real
    background = CrossFit.of(census, events).estimate("table")
    assert background.expected(WHOLE_SKY) == pytest.approx([len(events)], rel=1e-3)


def test_known_signal_events_leave_it(real):
    detector, events, _ = real
    signal = replace(events[:40], dec=np.radians(np.linspace(87, 89, 40)))
    both = Events.concatenate([events, signal])
    cross_fit = CrossFit.of(EventCensus.of(detector, both), both)
    start = cross_fit.estimate("table")
    found = cross_fit.without_sources(start, lambda _: (signal, np.ones(40)))
    assert start.counts - found.counts == pytest.approx([40])
    assert np.median(found.rate(signal) / start.rate(signal)) < 0.5
    assert cross_fit.without_sources(start, lambda _: (signal, np.zeros(40))) is start
