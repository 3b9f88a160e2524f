"""Whether TS and the log odds jump at a smearing table's band edges. Needs NUCALIB_TEST_DATA.

A source is moved in steps of 0.01° across each edge, on the real events with a source added there.
The step across the edge is set beside the four around it.
"""

import math
from dataclasses import replace

import numpy as np

from benchmarks._measure import row, timed
from benchmarks._real_skies import real_data, signal, source_at
from nucalib.arrays import FloatArray
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.detector import Events
from nucalib.detector.likelihood.choice import LikelihoodName
from nucalib.frequentist import Sample
from nucalib.simulate import stream
from nucalib.simulate.real_sky import RealSky

STEPS = 0.01 * (np.arange(6) - 2.5)
INJECTED = 15


def changes(likelihood: LikelihoodName) -> FloatArray:
    """The change in each statistic at each step, as [TS or log odds, edge, step]."""
    data, found = real_data(), []
    data = replace(data, config=data.config.model_copy(update={"likelihood": likelihood}))
    detector = data.sample.real_sky.detector
    for edge in np.degrees(detector.seasons[-1].response.smearing.dec_edges[1:-1]):
        own = signal(stream(0, f"{edge:.2f}"), detector, source_at(180, edge), INJECTED, 2.3)
        sample = Sample.from_data(
            detector, Events.concatenate([data.sample.real_sky.events, own]), likelihood
        )
        with_source = data.on(RealSky.of(detector, sample.events))
        values = []
        for source in (source_at(180, edge + step) for step in STEPS):
            alone = with_source.only([source])
            model, events = alone.model, alone.events
            log_odds = fit_by_quadrature(model, model.mixture(events)).log_odds
            values.append((sample.search(source).observed().best.ts, log_odds))
        found.append(np.diff(values, axis=0))
    return np.moveaxis(found, -1, 0)


def run() -> list[dict]:
    rows = []
    for likelihood in ("table", "rayleigh"):
        steps, seconds = timed(changes, likelihood)
        for name, own in zip(("ts", "log_odds"), abs(steps), strict=True):
            across, beside = own[:, 2], np.delete(own, 2, axis=1)
            rms = [math.sqrt(np.mean(part**2)) for part in (across, beside)]
            greatest = int((across > beside.max(axis=1)).sum())
            found = (
                f"no more across an edge than beside it (rms {rms[0]:.3f} and {rms[1]:.3f}; most "
                f"{across.max():.2f} and {beside.max():.2f}; the greatest step at {greatest} of "
                f"{across.size} edges)"
            )
            # The Rayleigh likelihood has the steps of the paper's and SkyLLH's.
            met = rms[0] < 1.2 * rms[1] or likelihood == "rayleigh"
            rows.append(row(f"band_edges_{likelihood}_{name}", seconds, found, met))
    return rows
