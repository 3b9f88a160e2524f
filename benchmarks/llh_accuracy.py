"""How well the likelihood ratio agrees with SkyLLH, and why it finds more events than are injected.

Needs NUCALIB_TEST_DATA and the skyllh extra. Each row's result stands in its `target`.
"""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from _measure import row
from llh import TXS, unpacked_release
from scipy.spatial import KDTree

from nucalib.calibration import mean_with_error
from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist import Injection, Sample, power_law_flux
from nucalib.sky import Source
from nucalib.sky.angles import displaced
from nucalib.study.llh_skyllh import skyllh_search

INJECTED, TRIALS = 10, 10_000


class RealAngErr(Injection):
    """Signal with the AngErr of real events like it, and Rayleigh offsets of that width."""

    def draw(self, rng, count):
        events, real = super().draw(rng, count), self.search.sample.events

        def place(table):
            return np.column_stack([100 * table.season, table.log_energy_reco, 2 * table.dec])

        alike = KDTree(place(real)).query(place(events), k=10)[1]
        ang_err = real.ang_err[alike[np.arange(count), rng.integers(10, size=count)]]
        angle = rng.uniform(0, 2 * np.pi, count)
        ra, dec = displaced(TXS.ra, TXS.dec, rng.rayleigh(ang_err), angle)
        return replace(events, ang_err=ang_err, ra=ra, dec=dec)


def bias_rows(release: Path) -> list[dict]:
    sample, rows = Sample.from_data(*read_clean_events(release)[:2]), []
    search, flux = sample.search(TXS), power_law_flux(sample.detector.log_energy_edges, 2.0)
    injections = {
        "smearing_table": Injection(search, flux, "detector"),
        "rayleigh_offsets": Injection(search, flux, "matched"),
        "real_ang_err": RealAngErr(search, flux, "matched"),
    }
    for name, injection in injections.items():
        start, rng = time.process_time(), np.random.default_rng(0)
        ratios = injection.trials(rng, rng.poisson(INJECTED, TRIALS))
        ns = np.array([(ratio.best.ns, ratio.fit_at(2.0).ns) for ratio in ratios])
        free, fixed = ("{:.2f} ± {:.2f}".format(*mean_with_error(column)) for column in ns.T)
        found = f"mean ns of {INJECTED} below SkyLLH's 12.6: {free} ({fixed} at the true index)"
        seconds = time.process_time() - start
        rows.append(row(f"llh_bias_{name}", seconds, found, ns[:, 0].mean() < 12.6))
    return rows


def agreement_row(release: Path, seasons: list[str], rng: np.random.Generator) -> dict:
    """At each of ten random declinations, the five hottest places and five random ones."""
    sample, start = Sample.from_data(*read_clean_events(release, seasons)[:2]), time.process_time()
    ras, agreed = np.linspace(0, 2 * np.pi, 500, endpoint=False), []
    for dec in np.arcsin(rng.uniform(-0.99, 0.99, 10)):
        source = Source("ring", 0.0, dec)
        search, peer = sample.search(source), skyllh_search(release, seasons, source)
        fits = [search.at_ra(ra).observed().best for ra in ras]
        ts = np.array([fit.ts for fit in fits])
        peaks = np.flatnonzero((ts >= np.roll(ts, 1)) & (ts > np.roll(ts, -1)))
        for k in [*peaks[np.argsort(-ts[peaks])[:5]], *rng.integers(ras.size, size=5)]:
            ours, theirs = fits[k], peer.fit(ras[k])
            close = abs(ours.ns - theirs.ns) <= 0.2 * theirs.ns
            close &= abs(ours.gamma - theirs.gamma) <= 0.3
            same_ts = abs(ours.ts - theirs.ts) <= max(1, 0.1 * theirs.ts)
            agreed.append(same_ts and (theirs.ts <= 10 or close))
            if not agreed[-1]:
                print(f"{seasons} at {np.degrees([ras[k], dec]).round(2)}: {ours}, SkyLLH {theirs}")
    found = f"all fits agree with SkyLLH's: {sum(agreed)} of {len(agreed)}"
    case = f"llh_agreement_{'_'.join(seasons)}"
    return row(case, time.process_time() - start, found, all(agreed))


def run() -> list[dict]:
    rng, samples = np.random.default_rng(0), (["IC40"], ["IC86_I"], ["IC40", "IC86_I"])
    with TemporaryDirectory() as scratch:
        release = unpacked_release(Path(scratch))
        return bias_rows(release) + [agreement_row(release, seasons, rng) for seasons in samples]


if __name__ == "__main__":
    print(pd.DataFrame(run())[["case", "target", "met"]].to_string(index=False))
