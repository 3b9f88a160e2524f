"""Builds every model, sky and fit of these tests."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base.array import array_stats

from nucalib.analysis.configured import selection_around
from nucalib.bayes import Model, Priors, build_model, fit
from nucalib.bayes.quantities import shared_quantities, source_quantities
from nucalib.config import Config, load_config
from nucalib.detector import Events
from nucalib.simulate import stream
from nucalib.sky import Source
from nucalib.sky.catalogue import PAPER_SOURCES, Entry
from nucalib.study.observatory import Observatory, configured_observatory
from nucalib.study.whole_sky import simulate_sky

SOURCE_1 = PAPER_SOURCES[0].source
THREE_SOURCES = [entry.source for entry in PAPER_SOURCES[:3]]
FLAT_INDEX = {"index": {"distribution": "uniform"}}
# Hundreds of comparisons are made; each fails by chance once in 150,000.
MOST_SIGMAS = 4.5


def source_at(dec_deg=5.5, redshift=0.04, ra_deg=180.0, name="a source"):
    return Source(name, np.radians(ra_deg), np.radians(dec_deg), redshift)


@dataclass(frozen=True)
class Case:
    config: Config
    observatory: Observatory
    model: Model

    def sky(self, *signals, number=0):
        """Background, and (events, index) from each of the first sources."""
        entries = [
            Entry(source, index=index, events=events)
            for source, (events, index) in zip(self.model.sources, signals, strict=False)
        ]
        selection = self.model.selection
        return simulate_sky(self.observatory, selection, entries, self.config.likelihood, 1, number)

    def fit(self, events, number=0, **options):
        return fit(self.model, events, stream(2, number, str(options)), **options)


def case(sources=(SOURCE_1,), pooling="independent", detector=None, own_priors=None, **settings):
    """The paper's model, with some `settings` changed."""
    config = load_config(**{"likelihood": "rayleigh"} | settings)
    observatory = configured_observatory(config, detector)
    selection = selection_around(list(sources), config.selection)
    priors = Priors.from_config(config.priors)
    if own_priors:
        priors = [Priors.from_config(config.priors.changed(own)) for own in own_priors]
    model = build_model(
        observatory.detector,
        observatory.sky,
        selection,
        sources,
        priors,
        pooling,
        config.likelihood,
    )
    return Case(config, observatory, model)


def with_events_near(events, source, log_energy_reco, ang_err_deg=0.3, offset_deg=0.0):
    """The events, and last one of each energy, due north of a source."""
    ones = np.ones(len(log_energy_reco))
    added = Events(
        season=np.zeros(ones.size, np.intp),
        mjd=56_100 * ones,
        log_energy_reco=np.asarray(log_energy_reco, float),
        ang_err=np.radians(ang_err_deg) * ones,
        ra=source.ra * ones,
        dec=source.dec + np.radians(offset_deg) * ones,
    )
    return Events.concatenate([events, added])


def named(model, theta):
    """The reported quantities, as [draw] or [draw, source]."""
    return source_quantities(model, theta) | shared_quantities(model, theta)


def mean_and_error(draws):
    """The means along the first axis of four chains' draws, and their Monte Carlo errors."""
    by_chain = np.asarray(draws, float).T.reshape(-1, 4, len(draws) // 4)
    return by_chain.mean(axis=(1, 2)), array_stats.mcse(by_chain, method="mean")


def assert_same_mean(first, second, name):
    (a, error_a), (b, error_b) = mean_and_error(first), mean_and_error(second)
    assert np.all(abs(a - b) <= MOST_SIGMAS * np.hypot(error_a, error_b)), (name, a, b)


def assert_same_posterior(first, second):
    """Every quantity has the same mean, and the same probability below three quantiles."""
    ours, theirs = (named(result.model, result.theta) for result in (first, second))
    for name, a in ours.items():
        b = theirs[name]
        assert_same_mean(a, b, name)
        for edge in np.quantile(np.concatenate([a, b]), [0.05, 0.5, 0.95], axis=0):
            assert_same_mean(a < edge, b < edge, f"{name} < {edge}")
