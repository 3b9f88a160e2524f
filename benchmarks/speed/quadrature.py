"""The quadrature engine: its cost, its agreement with Stan, and the far tail."""

from dataclasses import replace

import numpy as np
from arviz_stats.base.array import array_stats
from scipy.special import expit

from benchmarks._measure import row, timed
from benchmarks.speed.bayes import BACKGROUND, INJECTED, skies_of
from nucalib.bayes import fit
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.stan.sampler import CHAINS
from nucalib.calibration.importance import WeightedTail
from nucalib.study.batches import run_batch
from nucalib.study.methods.choice import study_methods

QUADRATURE = {"variant": "paper", "engine": "quadrature"}
MIXTURE = replace(BACKGROUND, kind="mixture", n_injected=None, **QUADRATURE)
FIVE_SIGMA, TAIL_REPLICATES, SHARED_REPLICATES = 2.87e-7, 14_000, 500


def batch(scenario, numbers: range):
    skies = skies_of(scenario)
    methods = study_methods(skies, compiled_program())
    run_batch(skies, methods, range(5, 6))
    return timed(run_batch, skies, methods, numbers)


def tail_row() -> tuple[dict, float]:
    rows, seconds = batch(MIXTURE, range(TAIL_REPLICATES))
    tail = WeightedTail.of(*rows[["bayes_statistic", "log_weight"]].to_numpy().T)
    threshold = tail.threshold(FIVE_SIGMA)
    error = tail.rate(threshold).hi / tail.rate(threshold).value - 1
    target = f"20% in 5 min on 2 cores (95% interval {error:.0%})"
    return row("tail_5sigma", seconds, target, error < 0.2 and seconds < 600), threshold


def agreement_rows(threshold: float) -> list[dict]:
    """On skies from no source to a bright one. Stan's probability is counted from its draws."""
    skies, pulls, changes, odds = skies_of(MIXTURE), [], [], []
    weak = skies_of(replace(INJECTED, n_injected=4.0))
    for number in range(SHARED_REPLICATES):
        mixture = skies.replicate(number).mixture
        coarse, fine = (fit_by_quadrature(skies.model, mixture, n).log_odds for n in (1, 2))
        changes.append(abs(coarse - fine))
        odds.append(coarse)
        replicate = weak.replicate(number)
        p = expit(fit_by_quadrature(weak.model, replicate.mixture).log_odds)
        sampled = fit(weak.model, replicate.events, weak.rng(number, "bayes"))
        above = (weak.model.components[0].log_count(sampled.theta) >= 0).astype(float)
        if 0.02 < p < 0.98:  # or else too few draws lie on one side for a normal error
            pulls.append((above.mean() - p) / array_stats.mcse(above.reshape(CHAINS, -1)))
    near = abs(np.array(odds) - threshold) < 2
    print(f"doubling: at most {max(changes):.4f}, and {np.array(changes)[near].max():.4f} near 5σ")
    mean, spread = np.mean(pulls), np.std(pulls)
    text = f"within Monte Carlo error ({len(pulls)} pulls: {mean:+.2f} ± {spread:.2f})"
    return [
        row("quadrature_vs_stan", np.nan, text, abs(mean) < 0.2 and spread < 1.2),
        row("quadrature_doubled", np.nan, f"under 0.02 ({max(changes):.3f})", max(changes) < 0.02),
    ]


def run() -> list[dict]:
    seconds = batch(replace(BACKGROUND, **QUADRATURE), range(10, 910))[1] / 900
    tail, threshold = tail_row()
    cost = row("quadrature", seconds, "at most 10 ms", seconds <= 0.01)
    return [cost, tail, *agreement_rows(threshold)]
