"""The skies and the methods of a user's own analysis, on the real events."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks.accuracy.calibration import exact_sum_rate, split_tail, sum_in_circle
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.own.loading import load_method
from nucalib.analysis.sample import Sample
from nucalib.api import CalibrationQuery, InputError
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.detector import Events
from nucalib.sky import PowerLaw
from nucalib.sky.angles import half_width
from nucalib.study import scrambled_skies
from nucalib.study.batches import run_batch
from nucalib.study.energetic_events import EnergeticEvents
from nucalib.study.methods.choice import study_methods
from nucalib.study.methods.own import own_method
from nucalib.study.scenarios import Scenario
from nucalib.study.scrambled_skies import analysis_skies

EMPTY = Scenario("background", n_injected=0.0, engine="quadrature")
BRIGHT = Scenario("injected", n_injected=30.0, index=2.0, engine="quadrature")


def analysis_of(release, **options):
    place = {} if "catalogue" in options else {"ra": 200.0, "dec": 20.0}
    query = CalibrationQuery(data=release, seasons="IC86_I", **place | options)
    return Analysis.read(query, query.joint)


@pytest.fixture(scope="module")
def analysis(release):
    return analysis_of(release)


def method_in(folder, text, name="mine"):
    (folder / "mine.py").write_text(text)
    return load_method(f"{folder / 'mine.py'}:{name}")


def test_a_replicate_has_the_odds_that_its_whole_sky_would_get(analysis):
    """The slow way: scramble all events, add the source's, and analyse that afresh."""
    (skies,) = analysis_skies(analysis, BRIGHT)
    replicate, real = skies.replicate(0), analysis.sample.real_sky
    near = replicate.analysis.sample.real_sky.events
    rest = np.setdiff1d(np.arange(len(real.events)), near.row)
    gap = half_width(np.full(rest.size, np.radians(5)), real.events.dec[rest], analysis.source.dec)
    away = np.random.default_rng(0).uniform(gap, 2 * np.pi - gap) + analysis.source.ra
    whole = Events.concatenate([near, replace(real.events[rest], ra=away % (2 * np.pi))])
    afresh = Analysis.of(Sample.of(real.detector, whole), analysis.sources, analysis.config)
    assert len(afresh.events) == len(replicate.events)
    log_odds = fit_by_quadrature(afresh.model, afresh.model.mixture(afresh.events)).log_odds
    found = study_methods(skies, None)["bayes"](replicate)["statistic"]
    assert found == pytest.approx(log_odds, rel=0.02)


def test_skies_in_a_window_have_its_times_its_background_and_the_stated_signal(release):
    analysis = analysis_of(release, mjd_min=55800, mjd_max=55830)
    (skies,) = analysis_skies(analysis, BRIGHT)
    events = [skies.replicate(number).events for number in range(100)]
    assert all(((one.mjd >= 55800) & (one.mjd <= 55830)).all() for one in events)
    for is_signal, expected in ((True, 30), (False, analysis.background.expected.sum())):
        mean = np.mean([np.sum((one.component >= 0) == is_signal) for one in events])
        assert mean == pytest.approx(expected, abs=4 * np.sqrt(expected / 100))


def test_a_lists_sources_share_scrambles_and_neighbours_a_fit(release):
    catalogue = {"name": [*"ABCP"], "ra_deg": [10, 11, 14, 0], "dec_deg": [20, 20, 20, 90]}
    analysis = analysis_of(release, catalogue=catalogue)
    groups = scrambled_skies.tested_groups(analysis)
    assert [([s.name for s in g.sources], p) for g, p in groups] == [
        ([*"AB"], (0, 1)),
        (["C"], (0,)),
    ]
    pair, lone = (skies.replicate(3) for skies in analysis_skies(analysis, EMPTY))
    in_both = pair.events[lone.analysis.selection.passes(pair.events)]
    assert len(in_both) > 50
    assert np.isin(in_both.ra, lone.events.ra).all()


@pytest.mark.parametrize("power", [0, 1])
def test_the_far_tail_of_a_sum_of_energies_is_the_exact_one(analysis, power):
    rate = 3.17e-5
    shallow = analysis.config.calibration.model_copy(update={"target_rates": [rate]})
    method = partial(sum_in_circle, power=power)
    tail = split_tail(analysis.changed(calibration=shallow), method, 250)
    found = tail.rate(threshold := tail.threshold(rate))
    assert found.lo < exact_sum_rate(analysis, threshold, power) < found.hi < 5 * rate


@pytest.mark.parametrize(
    "options", [{"cone": (201, 20, 3)}, {"mjd_min": 55800, "mjd_max": 55900}, {"dec": 88.0}]
)
def test_skies_with_energetic_events_have_weights_that_sum_to_one(release, options):
    """Over plain and tilted skies in equal numbers, 2 / (1 + ratio) has a mean of 1."""
    analysis, rng = analysis_of(release, **options), np.random.default_rng(0)
    (skies,) = analysis_skies(analysis, EMPTY)
    tilt = EnergeticEvents.of(analysis.sample.real_sky, analysis.source, np.radians(5))
    keys = rng.integers(2**64, size=1000, dtype=np.uint64)
    weights = [
        sum(1 / (1 + tilt.density_ratio(skies.scramble(key, p))) for p in (None, tilt.draw(rng)))
        for key in keys
    ]
    assert np.mean(weights) == pytest.approx(1, abs=4 * np.std(weights) / np.sqrt(keys.size))


@pytest.mark.parametrize("normalisation", ["events", "flux"])
def test_an_empty_window_is_no_detection(release, normalisation):
    window = {"mjd_min": 55800.5, "mjd_max": 55800.501}
    analysis = analysis_of(release, config={"priors": {"normalisation": normalisation}}, **window)
    assert not len(analysis.events)
    factor = bayes_factor(analysis)
    assert factor.test(0).p_value(factor.observed(), 500).value == 1
    (skies,) = analysis_skies(analysis, EMPTY)
    rows = run_batch(skies, study_methods(skies, None), range(20)).query("n_events == 0")
    assert (rows.filter(like="_statistic").nunique() == 1).all()


def test_a_source_may_have_its_own_spectrum(analysis):
    narrow = replace(analysis.source, spectrum=PowerLaw(1e5, 1e6))
    assert analysis.only([narrow]).model.components[0].emission.spectrum.energy_min == 1e5
    with pytest.raises(InputError, match="the spectrum of the sources"):
        _ = analysis.only([analysis.source, narrow]).model


def test_a_methods_estimates_are_set_against_the_truth(analysis, tmp_path):
    text = (
        "import numpy as np\n"
        "def mine(events, analysis):\n"
        "    assert events['mjd'].is_monotonic_increasing and events['offset_deg'].max() <= 5\n"
        "    return dict(statistic=np.random.rand(), ns=3, ns_lo=1, ns_hi=31, level=0.68,\n"
        "                gamma=np.linspace(2.1, 3, 500))\n"
    )
    (skies,) = analysis_skies(analysis, BRIGHT)
    methods = {"mine": own_method(method_in(tmp_path, text))}
    rows = run_batch(skies, methods, range(3))
    columns = ["mine_n", "mine_n_covered_68", "mine_gamma_median", "mine_gamma_covered_95"]
    assert rows[columns].iloc[0].tolist() == pytest.approx([3, 1, 2.55, 0])
    assert rows["mine_statistic"].nunique() == 3
    assert run_batch(skies, methods, range(2, 3))["mine_statistic"][0] == rows["mine_statistic"][2]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("1 / 0", r'(?s)replicate 4 of background.*seed is \d+.*mine.py", line 2.*ZeroDivision'),
        ("float('nan')", "its statistic is NaN"),
        ("None", "its statistic is 'None'"),
        ("[1, 2]", "not one number"),
        ("{'ts': 1}", "it returned ts, but no statistic"),
    ],
)
def test_a_methods_fault_is_named(analysis, tmp_path, returned, cause):
    method = own_method(
        method_in(tmp_path, f"def mine(events, analysis):\n    return {returned}\n")
    )
    with pytest.raises(InputError, match=cause) as error:
        method(analysis_skies(analysis, EMPTY)[0].replicate(4))
    assert "calling.py" not in str(error.value)


def test_a_method_counts_by_its_file_and_what_that_imports(tmp_path):
    digests = set()
    for number, (cut, unused) in enumerate([(1, 1), (1, 2), (2, 1)]):
        (folder := tmp_path / str(number)).mkdir()
        (folder / "cuts_of_mine.py").write_text(f"CUT = {cut}")
        (folder / "unused.py").write_text(f"CUT = {unused}")
        digests.add(method_in(folder, "import cuts_of_mine\nmine = len").digest)
    assert len(digests) == 2


def test_methods_keep_their_own_helpers_and_follow_an_edit(analysis, tmp_path):
    text = "import cuts\ndef mine(events, analysis):\n    from cuts import CUT\n    return CUT\n"
    replicate, methods = analysis_skies(analysis, EMPTY)[0].replicate(0), []
    for name, cut in (("a", 1), ("b", 2), ("a", 3)):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "cuts.py").write_text(f"CUT = {cut}")
        methods.append(own_method(method_in(tmp_path / name, text)))
    assert [method(replicate)["statistic"] for method in methods] == [1, 2, 3]


def test_a_cut_out_without_times(release):
    analysis = Analysis.read(
        CalibrationQuery(data=release.with_name("ngc1068_2022"), ra=40.67, dec=-0.01)
    )
    assert np.isnan(analysis_skies(analysis, BRIGHT)[0].replicate(0).events.mjd).all()
    assert not analysis_skies(analysis, Scenario("prior", max_excess_events=100))
    # The rate falls steeply towards the south, and about 80 of these events are the source's.
    assert analysis.background.expected.sum() == pytest.approx(len(analysis.events) - 80, rel=0.02)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "count.py"}, "a Python file and a name"),
        ({"method": "absent.py:count"}, "there is no file"),
        ({"method": f"{__file__}:llh"}, "rename it"),
        ({"replicates": 1}, "replicates is 1"),
        ({"skies": "simulated"}, "needs .*background model"),
    ],
)
def test_bad_options_get_one_line(release, options, cause):
    with pytest.raises(InputError, match=cause):
        CalibrationQuery(data=release, ra=1, dec=2, **options).study_config()
