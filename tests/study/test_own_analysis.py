"""The skies and the methods of a user's own analysis, on the real events."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.calibration import count_in_circle, exact_count_rate, split_tail
from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.own.loading import load_method
from nucalib.analysis.sample import Sample
from nucalib.api import CalibrationQuery, InputError
from nucalib.bayes.quadrature import fit_by_quadrature
from nucalib.detector import Events
from nucalib.sky import PowerLaw
from nucalib.study import scrambled_skies
from nucalib.study.batches import run_batch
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
    away = np.random.default_rng(0).uniform(0.1, 2 * np.pi - 0.1, rest.size) + analysis.source.ra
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


def test_a_counts_far_tail_is_the_exact_one(analysis):
    tail = split_tail(analysis, count_in_circle, 500)
    for rate in (1e-3, 2.87e-7):
        found = tail.rate(threshold := tail.threshold(rate))
        assert found.lo < exact_count_rate(analysis, threshold) < found.hi < 10 * rate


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
