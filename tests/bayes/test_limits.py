"""Upper limits against Poisson's formula and against plain integration."""

import numpy as np
import pytest
from bayes.cases import FLAT_INDEX, case, source_at, with_events_near
from scipy.integrate import cumulative_trapezoid

from nucalib.bayes.limits import upper_limits
from nucalib.bayes.posterior import posterior_tree
from nucalib.bayes.summary import source_summary
from nucalib.errors import InputError
from nucalib.simulate import stream

SMALL = {"livetime": "3 yr", "selection": {"radius": "3 deg"}}
AT_EARTH = {"source_spectrum": {"frame": "earth"}}
FLAT_COUNTS = {"distribution": "uniform", "min": 0, "max": 1e4}


def fixed_index(index):
    return {
        "normalisation": "events",
        "events": FLAT_COUNTS,
        "index": {"distribution": "fixed", "centre": index},
    }


def table_case(folder, rows, **settings):
    (folder / "table.csv").write_text("\n".join(rows))
    spectrum = {"shape": "table", "table": str(folder / "table.csv"), "frame": "earth"}
    return case(sky={"source_spectrum": spectrum}, **SMALL | settings)


@pytest.mark.parametrize(("level", "events"), [(0.9, 2.3026), (0.95, 2.9957), (0.999, 6.9078)])
def test_no_event_gives_poissons_limit(level, events):
    setup = case(livetime="1 d")
    limits = upper_limits(setup.fit(setup.sky()[:0]), level=level)
    assert limits["gamma"].tolist() == [2, 3]
    assert limits["events"].tolist() == pytest.approx([events] * 2, abs=1e-3)


def test_one_event_that_is_surely_the_sources_gives_poissons_limit():
    setup = case(livetime="1 d")
    events = with_events_near(setup.sky()[:0], setup.model.sources[0], [5.5], ang_err_deg=0.2)
    assert upper_limits(setup.fit(events))["events"][0] == pytest.approx(3.890, abs=0.005)


@pytest.mark.parametrize("signal", [(0, 2.0), (8, 2.0), (25, 3.2), (600, 2.5)], ids=str)
def test_limits_match_a_plain_integral_over_flux_and_atmosphere(signal):
    """The fit has a free index, and the integral a fixed one; the diffuse flux is all but fixed."""
    narrow = {"diffuse_flux": {"width": 0.01}, "diffuse_index": {"width": 0.01}}
    setup = case(sky=AT_EARTH, priors=narrow | FLAT_INDEX, **SMALL)
    result = setup.fit(setup.sky(signal))
    for row in upper_limits(result).itertuples():
        model = case(sky=AT_EARTH, priors=narrow | fixed_index(row.gamma), **SMALL).model
        mixture, middle = model.mixture(result.events), [prior.middle for prior in model.priors]
        count, scale = np.linspace(1e-9, 3 * row.events + 20, 400), np.linspace(-0.4, 0.4, 61)
        theta = np.tile(middle, (count.size, scale.size, 1))
        theta[..., 0], theta[..., -1] = np.log(count)[:, None], middle[-1] + scale
        theta = theta.reshape(-1, len(middle))
        log_density = mixture.log_likelihood(theta) + model.priors[-1].log_density(theta[:, -1])
        density = np.exp(log_density - log_density.max()).reshape(count.size, -1).sum(axis=1)
        below = cumulative_trapezoid(density, count, initial=0)
        assert row.events == pytest.approx(np.interp(0.9 * below[-1], below, count), rel=0.01)


def test_a_limit_beside_a_neighbour_matches_stans_draws():
    sources = [source_at(name="empty"), source_at(5.9, name="bright")]
    setup = case(sources, sky=AT_EARTH, priors=fixed_index(2.0), **SMALL)
    result = setup.fit(setup.sky((0, 2.0), (60, 2.0)))
    limits = upper_limits(result, indices=[2.0])["events"].to_numpy()
    below = np.exp(result.mixture.log_counts(result.theta))[:, :2] < limits
    assert below.mean(axis=0) == pytest.approx([0.9, 0.9], abs=4 * np.sqrt(0.09 / 1000))


def test_a_limits_flux_gives_its_events():
    setup = case(sky=AT_EARTH, **SMALL)
    exposure, edges = setup.model.components[0].exposure, setup.model.detector.log_energy_edges
    energy = 10 ** np.clip(edges, 2, 8)
    for row in upper_limits(setup.fit(setup.sky((4, 2.0)))).itertuples():
        in_cells = np.diff((energy / 1e3) ** (1 - row.gamma)) * 1e3 / (1 - row.gamma)
        # The model takes each cell of 0.1 dex at its middle, which for E⁻³ is 0.9% off.
        assert row.flux_1tev * in_cells @ exposure == pytest.approx(row.events, rel=0.01)
        at_pivot = row.flux_1tev * (row.pivot_energy_gev / 1e3) ** -row.gamma
        assert row.flux_pivot / at_pivot == pytest.approx(1)
        assert row.energy_lo_gev < row.pivot_energy_gev < row.energy_hi_gev


def test_a_table_that_is_a_power_law_has_its_limit(tmp_path):
    setup = table_case(tmp_path, ["energy_gev,flux", "1e2,5e-14", "1e8,5e-26"])
    limits = upper_limits(setup.fit(setup.sky((5, 2.0))), indices=[2.0]).set_index("spectrum")
    table, power_law = limits.loc["table"], limits.loc["power_law"]
    assert np.isnan([table["gamma"], power_law["table_multiple"]]).all()
    assert table["events"] == pytest.approx(power_law["events"], rel=1e-3)
    assert table["table_multiple"] * 5e-16 / power_law["flux_1tev"] == pytest.approx(1, rel=1e-3)


def test_a_table_above_1_tev_has_a_multiple_and_a_flux_within_it(tmp_path):
    setup = table_case(tmp_path, ["energy_gev,flux", "1e5,1e-10", "1e6,1e-12", "1e7,1e-14"])
    result = setup.fit(setup.sky((6, 2.0)))
    row, limit = source_summary(result).iloc[0], upper_limits(result, indices=()).iloc[0]
    assert np.isnan([row["flux_1tev_median"], row["flux_1tev_limit"], row["gamma_mean"]]).all()
    assert 1e5 < row["pivot_energy_gev"] < 1e7
    stated = row["pivot_energy_gev"] ** -2
    assert row["flux_pivot_median"] / stated / row["table_multiple_median"] == pytest.approx(1)
    assert row["table_multiple_limit"] == limit["table_multiple"] > row["table_multiple_median"]
    assert "table_multiple" in posterior_tree(result, stream(1))["posterior"]


def test_a_level_outside_0_to_1_is_refused():
    setup = case(livetime="1 d")
    with pytest.raises(InputError, match="between 0 and 1"):
        upper_limits(setup.fit(setup.sky()), level=90)


def test_shared_sources_have_one_limit_on_their_total():
    sources = [source_at(name="a"), source_at(40, name="b")]
    setup = case(sources, "shared", livetime="1 d", priors={"normalisation": "flux"}, sky=AT_EARTH)
    limits = upper_limits(setup.fit(setup.sky()[:0]), indices=[2.0])
    assert limits["events"].sum() == pytest.approx(2.3026, abs=1e-3)
    assert limits["flux_1tev"][0] / limits["flux_1tev"][1] == pytest.approx(1)


def test_a_fit_without_odds_still_gives_limits():
    setup = case(**SMALL)
    result = setup.fit(setup.sky((5, 2.0)), odds=False)
    assert np.isnan(result.log_odds).all()
    assert np.isfinite(upper_limits(result)["events"]).all()
