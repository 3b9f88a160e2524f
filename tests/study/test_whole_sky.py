from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm, poisson

from nucalib.analysis.configured import selection_around
from nucalib.config import load_config
from nucalib.detector.likelihood.folding import sky_exposure, source_exposure
from nucalib.errors import InputError
from nucalib.plots.sky_map import sky_map
from nucalib.simulate import ATMOSPHERIC, DIFFUSE
from nucalib.sky.angles import separation
from nucalib.sky.catalogue import PAPER_SOURCES
from nucalib.study.observatory import configured_observatory
from nucalib.study.sources import read_populations, write_populations
from nucalib.study.whole_sky import simulate_sky, sky_north_of

CONFIG = load_config(livetime="1 yr")
NORTH = sky_north_of(-5, 300)
FIRST = PAPER_SOURCES[0]
SOURCES = [entry.source for entry in PAPER_SOURCES]
CIRCLES = selection_around(SOURCES, CONFIG.selection)


@pytest.fixture(scope="module")
def observatory():
    return configured_observatory(CONFIG)


def is_plausible(count, expected):
    return abs(norm.ppf(poisson.cdf(count, expected))) < 4


@pytest.mark.parametrize("selection", [NORTH, CIRCLES])
def test_a_sky_holds_the_stated_counts_and_the_expected_background(observatory, selection):
    events = simulate_sky(observatory, selection, PAPER_SOURCES, "rayleigh", 1)
    assert selection.passes(events).all()
    assert (np.diff(events.mjd) >= 0).all()
    for number, entry in enumerate(PAPER_SOURCES):
        own = events[events.component == number]
        assert len(own) == entry.events
        assert (
            separation(own.ra, own.dec, entry.source.ra, entry.source.dec) < 6 * own.ang_err
        ).all()
    detector, sky, truth = observatory.detector, observatory.sky, observatory.backgrounds
    edges = detector.log_energy_edges
    atmospheric = sky_exposure(detector, selection, sky.atmospheric_cell_intensity(edges)).sum()
    diffuse = sky_exposure(detector, selection) @ sky.diffuse_cell_intensity(
        edges, truth.diffuse_index
    )
    assert is_plausible(
        (events.component == ATMOSPHERIC).sum(), truth.atmospheric_flux * atmospheric
    )
    assert is_plausible((events.component == DIFFUSE).sum(), truth.diffuse_flux * diffuse)


def test_poisson_counts_follow_the_luminosity(observatory):
    bright = replace(FIRST, luminosity=2000 * FIRST.luminosity)
    events = simulate_sky(observatory, CIRCLES, [bright], "rayleigh", 1, stated_counts=False)
    edges = observatory.detector.log_energy_edges
    flux = bright.luminosity * observatory.sky.source_cell_flux(bright.source, edges, bright.index)
    expected = source_exposure(observatory.detector, CIRCLES, bright.source) @ flux
    assert expected > 2000
    assert is_plausible((events.component == 0).sum(), expected)


def test_labels_change_the_background_and_sources_do_not(observatory):
    def background(entries, label):
        events = simulate_sky(observatory, CIRCLES, entries, "rayleigh", 1, label)
        return events.ra[events.component < 0].tolist()

    assert background([], 0) == background(PAPER_SOURCES, 0) != background([], 1)


def test_a_stated_count_needs_no_redshift(observatory):
    entry = replace(FIRST, source=replace(FIRST.source, redshift=None), luminosity=None)
    assert (simulate_sky(observatory, CIRCLES, [entry], "detector", 1).component == 0).sum() == 14


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"index": None}, "needs a spectral index"),
        ({"events": None, "luminosity": None}, "needs a luminosity"),
        ({"events": None, "luminosity": 1e55}, "the limit is"),
        ({"source": replace(FIRST.source, dec=-1.0)}, "outside the simulated sky"),
    ],
)
def test_a_source_that_cannot_be_simulated_is_refused(observatory, changes, message):
    with pytest.raises(InputError, match=message):
        simulate_sky(observatory, NORTH, [replace(FIRST, **changes)], "rayleigh", 1)


def test_the_map_holds_every_event_and_puts_sources_at_their_right_ascension(observatory):
    events = simulate_sky(observatory, CIRCLES, PAPER_SOURCES, "rayleigh", 1)
    directions, energies = (panel.axes[0] for panel in sky_map(events, SOURCES).subfigs)
    assert energies.collections[0].get_array().sum() == len(events)
    assert np.degrees(directions.lines[0].get_xdata()[:2]) == pytest.approx([-3.6, 124])


@pytest.mark.parametrize("sizes", [[0], [6], [0, 2, 0, 6, 0]])
def test_populations_are_read_as_written_even_empty_ones(tmp_path, sizes):
    entries = [replace(FIRST, source=replace(FIRST.source, name="=1+1")), *PAPER_SOURCES[1:]]
    populations = [entries[:size] for size in sizes]
    write_populations(populations, tmp_path / "sources.csv")
    assert read_populations(tmp_path / "sources.csv") == populations
    assert ",=" not in (tmp_path / "sources.csv").read_text()
