"""The Stan fit of the paper's source 1, against all events and against latent energies."""

import numpy as np
from arviz_stats.base.array import array_stats

from benchmarks._measure import row, timed, with_peak_memory
from nucalib.arrays import FloatArray, bin_index, midpoints
from nucalib.bayes import Fit, fit
from nucalib.bayes.associations import associations
from nucalib.bayes.quantities import shared_quantities
from nucalib.bayes.stan.compiler import compiled_program
from nucalib.bayes.stan.latent import LatentFit, fit_latent
from nucalib.bayes.stan.sampler import CHAINS, SamplerSettings
from nucalib.config import load_config
from nucalib.study.batches import replicate_row, run_batch
from nucalib.study.methods.bayes import bayes_method
from nucalib.study.methods.choice import study_methods
from nucalib.study.observatory import configured_observatory
from nucalib.study.replicates import reported_quantities
from nucalib.study.scenarios import Scenario
from nucalib.study.skies import Skies, scenario_skies

BACKGROUND = Scenario("background", 5.5, 0.04, 0.0)
INJECTED = Scenario("injected", 5.5, 0.04, 14.0, 2.05)
BRIGHTEST = Scenario("prior", 5.5, 0.04, max_excess_events=5000)
REPLICATES, UNCOMPRESSED_REPLICATES, JOB_REPLICATES, FAST_FITS = 40, 2, 50, 10
ONE_CHAIN = SamplerSettings(warmup=1000, draws=1000, step_size=0.1, adapt_delta=0.8, chains=1)


def skies_of(scenario: Scenario, **changes: str) -> Skies:
    config = load_config(**changes)
    return scenario_skies(config, configured_observatory(config), scenario)


def simulated_row(skies: Skies, methods: dict, number: int) -> dict:
    return replicate_row(skies, methods, skies.replicate(number))


def replicate_seconds(count: int, compressed: bool) -> FloatArray:
    """CPU time from simulation to summary row, as [scenario, replicate]."""
    seconds = []
    for skies in map(skies_of, (BACKGROUND, INJECTED)):
        # The first replicate of a job also builds the simulator's tables.
        replicate_row(skies, {"bayes": bayes_method(compiled_program())}, skies.replicate(count))
        methods = {"bayes": bayes_method(compiled_program(), compressed)}
        rows, times = zip(
            *(timed(simulated_row, skies, methods, n) for n in range(count)), strict=True
        )
        print(
            f"{skies.scenario.name}, {'compressed' if compressed else 'all events'}: "
            f"{np.mean(times):.3f} s, {np.mean([r['bayes_attempts'] for r in rows]):.2f} attempts, "
            f"least ESS {min(r['bayes_ess'] for r in rows):.0f}, "
            f"{sum(not r['bayes_converged'] for r in rows)} of {count} flagged",
            flush=True,
        )
        seconds.append(times)
    return np.array(seconds)


def against_all_events() -> list[dict]:
    ours = replicate_seconds(REPLICATES, compressed=True).mean()
    theirs = replicate_seconds(UNCOMPRESSED_REPLICATES, compressed=False).mean()
    target, met = "at most 0.5 s, and 25 times less", ours <= 0.5 and theirs >= 25 * ours
    return [
        row("stan_vs_uncompressed", ours, target, met, "Stan on all events", theirs),
        row("stan_replicate", ours, "at most 0.15 s", ours <= 0.15),
    ]


def one_job() -> float:
    """A batch of the skies with most events, through every method."""
    skies = skies_of(BRIGHTEST)
    methods = study_methods(skies, compiled_program())
    return timed(run_batch, skies, methods, range(JOB_REPLICATES))[1]


def job_memory() -> dict:
    seconds, peak = with_peak_memory(one_job)
    return row("batch_job", seconds, f"under 1 GB (used {peak:.2f})", peak < 1)


def parameters(result: Fit) -> dict[str, FloatArray]:
    own = reported_quantities(result.model, result.theta)
    own = {name: own[name] for name in ("n", "log10_luminosity", "gamma")}
    return own | shared_quantities(result.model, result.theta)


def errors_of_means(draws: FloatArray, chains: int) -> FloatArray:
    """Of each column of [draw, column]."""
    return array_stats.mcse(draws.T.reshape(-1, chains, len(draws) // chains), method="mean")


def print_agreement(fast: Fit, latent: LatentFit) -> None:
    ours = parameters(fast)
    for name, draws in parameters(latent).items():
        error = np.hypot(errors_of_means(ours[name], CHAINS), errors_of_means(draws, 1)).item()
        sigmas = (draws.mean() - ours[name].mean()) / error
        print(f"{name}: {ours[name].mean():.4g} fast, {draws.mean():.4g} latent, {sigmas:+.1f} σ")
    print(f"log odds: {fast.log_odds[0]:.3f} fast, {latent.log_odds[0]:.3f} latent")
    found, edges = associations(fast), fast.model.detector.log_energy_edges
    telling = np.flatnonzero(found.origin[:, 0] > 0.02)
    compared = {
        "Pr(source)": (source_share(latent)[:, telling], found.origin[telling, 0]),
        "mean log10 E": (latent.log_energy_true, found.energy @ midpoints(edges)),
    }
    for name, (draws, expected) in compared.items():
        difference = draws.mean(axis=0) - expected
        sigmas = difference / errors_of_means(draws, 1)
        print(
            f"{name} of {expected.size:,} events: differences average {difference.mean():+.4f} and "
            f"reach {abs(difference).max():.3f}; their root mean square is "
            f"{np.sqrt(np.mean(sigmas**2)):.2f} of the latent chain's error"
        )


def source_share(latent: LatentFit) -> FloatArray:
    """Equation 6 at each event's sampled energy, as [draw, event]."""
    model, mixture = latent.model, latent.mixture
    cell = bin_index(model.detector.log_energy_edges, latent.log_energy_true)
    rows = [reach.rows for reach in mixture.reaches[:-1]]
    rows.append(model.atmospheric_rows(latent.events, rows[-1]))
    rates = np.zeros((len(rows), *cell.shape))
    for rate, own, component, reach in zip(
        rates, rows, model.components, mixture.reaches, strict=True
    ):
        flux = np.broadcast_to(component.flux(latent.theta), (len(cell), own.shape[1]))
        at = cell[:, reach.events]
        rate[:, reach.events] = np.take_along_axis(flux, at, 1) * own[np.arange(len(own)), at]
    return rates[0] / rates.sum(axis=0)


def against_latent_energies() -> list[dict]:
    """CPU time for an effective draw of the parameter that mixes worst, on one sky."""
    default, skies = (
        skies_of(INJECTED),
        skies_of(INJECTED, likelihood="rayleigh", simulator="matched"),
    )
    model, events = skies.model, skies.replicate(0).events
    program, latent_program = compiled_program(), compiled_program("latent_energies")
    ours = {}
    for case, own in (("stan_vs_latent", default.model), ("stan_rayleigh_vs_latent", model)):
        fit(own, events, skies.rng(0, "loading"), program)
        fits = [timed(fit, own, events, skies.rng(n, "fast"), program) for n in range(FAST_FITS)]
        ours[case] = sum(t for _, t in fits) / sum(result.diagnostics.ess for result, _ in fits)
    rng = skies.rng(0, "latent")
    latent, seconds = timed(fit_latent, model, events, rng, latent_program, (ONE_CHAIN,))
    print(f"latent energies of {len(events):,} events: {seconds:.0f} s, {latent.diagnostics}")
    print_agreement(fits[0][0], latent)
    theirs, baseline = seconds / latent.diagnostics.ess, "Stan with latent energies"
    return [
        row(case, each, "20,000 times less", theirs >= 20_000 * each, baseline, theirs)
        for case, each in ours.items()
    ]


def run() -> list[dict]:
    return [*against_all_events(), job_memory(), *against_latent_energies()]
