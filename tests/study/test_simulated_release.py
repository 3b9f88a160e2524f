import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from typer.testing import CliRunner

from nucalib.cli import app
from nucalib.config import load_config
from nucalib.detector import read_detector, read_events
from nucalib.detector.builtin import builtin_detector
from nucalib.errors import InputError
from nucalib.simulate.southern_filler import FILLER
from nucalib.sky.catalogue import read_catalogue
from nucalib.study.simulated_release import simulate_release

CATALOGUE = "name,ra,dec,index,events\nbright,77.36,25,2.2,300\nsouthern,10,-40,2.0,5\n"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sky")
    (folder / "sources.csv").write_text(CATALOGUE)
    config = load_config(population={"sources": str(folder / "sources.csv")})
    return folder, simulate_release(config, folder)


def test_our_reader_gets_the_events_and_the_detector_back(written):
    folder, events = written
    detector, read = read_events(folder)
    np.testing.assert_allclose(read.mjd, events.mjd, rtol=0, atol=1e-8)
    for name in ("log_energy_reco", "ang_err", "ra", "dec"):
        np.testing.assert_allclose(getattr(read, name), getattr(events, name), rtol=0, atol=1e-5)
    (season,), (original,) = detector.seasons, builtin_detector().seasons
    assert season.livetime == pytest.approx(original.livetime)
    assert season.uptime.contains(read.mjd).all()
    ours, theirs = season.response, original.response
    np.testing.assert_allclose(ours.area.values, theirs.area.values, rtol=1e-5)
    np.testing.assert_allclose(ours.smearing.probability, theirs.smearing.probability, rtol=1e-5)
    np.testing.assert_allclose(ours.smearing.upper, theirs.smearing.upper, atol=1e-5)


def test_the_truth_is_a_catalogue_and_a_row_an_event(written):
    folder, events = written
    assert read_catalogue(folder / "truth.csv") == read_catalogue(folder / "sources.csv")
    truth = pd.read_csv(folder / "truth/IC86_II.csv")
    np.testing.assert_array_equal(truth["component"], events.component)
    np.testing.assert_allclose(truth["log_energy_true"], events.log_energy_true, atol=1e-4)


def test_the_filler_covers_the_south_evenly_and_nothing_else(written):
    filler = written[1][written[1].component == FILLER]
    assert len(filler) == 2000
    assert filler.dec.max() < np.radians(-10)
    assert kstest(np.sin(filler.dec), "uniform", (-1, 1 - np.sin(np.radians(10)))).pvalue > 1e-3


def test_skyllh_reads_the_sky_and_finds_its_source(written):
    pytest.importorskip("skyllh")
    from skyllh.analyses.i3.publicdata_ps.smearing_matrix import PDSmearingMatrix
    from skyllh.analyses.i3.publicdata_ps.time_integrated_ps import create_analysis
    from skyllh.core.config import Config
    from skyllh.core.random import RandomStateService
    from skyllh.core.source_model import PointLikeSource
    from skyllh.datasets.i3.PublicData_10y_ps import create_dataset_collection

    folder, _ = written
    matrix = PDSmearingMatrix([str(folder / "irfs/IC86_II_smearing.csv")]).histogram
    assert matrix.shape == (14, 14, 17, 16, 15)
    np.testing.assert_allclose(matrix.sum(axis=(2, 3, 4)), 1, rtol=1e-5)
    config = Config()
    config["repository"]["download_from_origin"] = False
    collection = create_dataset_collection(config, base_path=str(folder), sub_path_fmt=".")
    source = PointLikeSource(ra=np.radians(77.36), dec=np.radians(25))
    analysis = create_analysis(
        config, [collection["IC86_II"]], source, construct_sig_generator=False
    )
    fit = analysis.unblind(RandomStateService(0))[1]
    assert fit["ns"] == pytest.approx(300, rel=0.2)
    assert fit["gamma"] == pytest.approx(2.2, abs=0.2)


def test_a_releases_own_tables_are_passed_on(release, tmp_path):
    config = load_config(detector=str(release), seasons="IC40,IC86_III", livetime="30 d")
    events = simulate_release(config, tmp_path)
    detector, read = read_events(tmp_path)
    assert detector.season_names == ["IC40", "IC86_III"]
    np.testing.assert_array_equal(read.season, events.season)
    assert detector.livetime == pytest.approx(30 * 86_400)
    original = read_detector(release).only(["IC86_III"]).seasons[0].response
    passed_on = detector.seasons[1].response.smearing
    np.testing.assert_array_equal(passed_on.probability, original.smearing.probability)
    with pytest.raises(InputError, match="is the detector that is read"):
        simulate_release(load_config(detector=str(tmp_path)), tmp_path)


def test_the_command_repeats_with_its_seed_and_spares_other_files(tmp_path):
    (tmp_path / "short.yaml").write_text("livetime: 10 d")

    def run(folder, seed):
        options = ["--out", folder, "--config", tmp_path / "short.yaml", "--seed", seed]
        CliRunner().invoke(app, ["simulate", *map(str, options)], catch_exceptions=False)
        return (folder / "events/IC86_II_exp.csv").read_bytes()

    assert run(tmp_path, 1) != run(tmp_path, 2) == run(tmp_path / "other", 2)
    assert json.loads((tmp_path / "provenance.json").read_text())["seed"] == 2
    (real := tmp_path / "real/events/IC86_II_exp.csv").parent.mkdir(parents=True)
    real.write_text("real events")
    with pytest.raises(InputError, match="did not write"):
        run(tmp_path / "real", 1)
    assert real.read_text() == "real events"
