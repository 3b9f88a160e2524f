"""Whether the background estimated from the real events makes sources. Needs NUCALIB_TEST_DATA.

Each row's result stands in its `target`. Scrambles keep every declination, so they would share a
false source at a pole. The real sky is therefore also compared with their sky away from the poles.
"""

import os
from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import ks_2samp

from benchmarks._measure import row, timed
from benchmarks._real_skies import analysis_of, scramble_with
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.query import FitQuery
from nucalib.arrays import FloatArray
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.detector.cleaning import read_clean_events
from nucalib.frequentist import Sample
from nucalib.frequentist.scan import scan_pixels
from nucalib.simulate.real_sky import RealSky
from nucalib.simulate.scramble import scramble_keys
from nucalib.sky import Region, Source

RELEASES = {"14": "icecube_14year_partial.zip", "10": "icecube_10year_ps_partial.zip"}
NSIDE, SCRAMBLES = 32, 39
CAP = np.radians(15)
# The pixels of the scan and of the cap pass over the pole itself.
POLAR_ANGLES = np.radians([0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3])
ELSEWHERE = 300


def near_pole(sign: int) -> tuple[FloatArray, FloatArray]:
    """Right ascensions and declinations of eight places at each of `POLAR_ANGLES`."""
    ra, angle = np.meshgrid(np.arange(8) * np.pi / 4, POLAR_ANGLES)
    return ra.ravel(), sign * (np.pi / 2 - angle.ravel())


def ts_maps(sample: Sample, ra: FloatArray, dec: FloatArray, scrambles: int) -> FloatArray:
    """TS as [place, sky], with the real sky first."""
    keys, ts = scramble_keys(0, scrambles, "scan"), np.empty((ra.size, 1 + scrambles))
    for ring in np.unique(dec):
        search = sample.search(Source("ring", 0.0, ring))
        for place in np.flatnonzero(dec == ring):
            moved = search.at_ra(ra[place])
            ts[place] = moved.observed().best.ts, *moved.background_ts(keys)
    return ts


def scan_rows(name: str, release: Path) -> list[dict]:
    sample = Sample.from_data(*read_clean_events(release)[:2])
    ra, dec = scan_pixels(NSIDE, Region.north_of(-np.pi / 2))[["ra", "dec"]].to_numpy().T
    ts, seconds = timed(ts_maps, sample, ra, dec, SCRAMBLES)
    hottest, away = ts.max(axis=0), ts[abs(dec) < np.pi / 2 - CAP, 1:].max(axis=0)
    p = np.mean(hottest >= hottest[0])
    whole = (
        f"as hot as scrambles' (TS {hottest[0]:.1f} at {np.degrees(dec[ts[:, 0].argmax()]):.1f} "
        f"deg; theirs {hottest[1:].min():.1f} to {hottest[1:].max():.1f}, median "
        f"{np.median(hottest[1:]):.1f}; p {p:.2f})"
    )
    rows = [row(f"background_{name}_hottest_spot", seconds, whole, p > 1 / hottest.size)]
    for pole, sign in (("south", -1), ("north", 1)):
        close, seconds = timed(ts_maps, sample, *near_pole(sign), 0)
        best = max(close.max(), ts[sign * dec > np.pi / 2 - CAP, 0].max())
        found = (
            f"below scrambles' hottest away from the poles (TS {best:.1f}, and {close.max():.1f} "
            f"within 3 deg; their median {np.median(away):.1f})"
        )
        rows.append(row(f"background_{name}_{pole}_cap", seconds, found, best < np.median(away)))
    return rows


def p_detect(data: Analysis, ra: FloatArray, dec: FloatArray) -> FloatArray:
    """Pr(n̄ ≥ 1) under the defaults of `nucalib fit`, by quadrature."""
    regions = (data.only([Source("place", *place)]) for place in zip(ra, dec, strict=True))
    return expit([fit_by_quadrature(a.model, a.model.mixture(a.events)).log_odds for a in regions])


def spread(values: FloatArray) -> str:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    return f"{values.size} places: {low:.2f}, {middle:.2f}, {high:.2f}, greatest {values.max():.3f}"


def p_detect_rows(name: str, release: Path) -> list[dict]:
    """The cap is set beside the rest of the muons' sky, where sources are as hard to see."""
    query, rng = FitQuery(data=release), np.random.default_rng(0)
    data = analysis_of(query)
    pixels = scan_pixels(NSIDE, Region.circle(0.0, -np.pi / 2, CAP))
    cap, seconds = timed(p_detect, data, pixels["ra"].to_numpy(), pixels["dec"].to_numpy())
    south, north = (
        p_detect(
            data, rng.uniform(0, 2 * np.pi, ELSEWHERE), np.arcsin(rng.uniform(*sines, ELSEWHERE))
        )
        for sines in np.sin([(CAP - np.pi / 2, np.radians(-5)), (np.radians(-5), np.pi / 2)])
    )
    p = ks_2samp(cap, south).pvalue
    alike = (
        f"10%, 50% and 90% points as in the rest of the south (KS p {p:.2g}; cap, {spread(cap)}; "
        f"south, {spread(south)}; north, {spread(north)})"
    )
    sky = RealSky.of(data.sample.real_sky.detector, scramble_with(rng, data.sample.real_sky.events))
    scrambled = p_detect(data.on(sky), *pixels[["ra", "dec"]].to_numpy().T)
    own_p = ks_2samp(cap, scrambled).pvalue
    as_scrambled = f"as in a scramble of the cap (KS p {own_p:.2g}; {spread(scrambled)})"
    close, close_seconds = timed(p_detect, data, *near_pole(-1))
    found = f"below 0.9 within 3 deg of the south pole ({spread(close)})"
    return [
        row(f"background_{name}_p_detect_cap", seconds, alike, p > 0.01),
        row(f"background_{name}_p_detect_scrambled", seconds, as_scrambled, own_p > 0.01),
        row(f"background_{name}_p_detect_pole", close_seconds, found, close.max() < 0.9),
    ]


def run() -> list[dict]:
    rows = []
    for name, file in RELEASES.items():
        release = Path(os.environ["NUCALIB_TEST_DATA"]) / file
        rows += scan_rows(name, release) + p_detect_rows(name, release)
    return rows
