"""Real Snakemake, and popsynth in its real rule environment."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from astropy.cosmology import FlatLambdaCDM
from scipy import stats
from scipy.integrate import cumulative_trapezoid

from nucalib.config import load_config
from nucalib.io.files import PROJECT
from nucalib.plots.report import Chapter
from nucalib.sky import Cosmology
from nucalib.sky.population import index_density, luminosity_density, sources_per_redshift
from nucalib.study.sources import read_draws, read_populations

pytestmark = pytest.mark.xdist_group("popsynth")

COSMOLOGY = FlatLambdaCDM(H0=70, Om0=0.3)
DRAWS = 20
REDSHIFT = np.linspace(0, 6, 6001)
PER_REDSHIFT = (
    100
    * (1 + 4.8 * REDSHIFT)
    / (1 + (REDSHIFT / 2.7) ** 3.9)
    * COSMOLOGY.differential_comoving_volume(REDSHIFT).to_value("Gpc3 / sr")
)
WITHIN_REDSHIFT = cumulative_trapezoid(PER_REDSHIFT, REDSHIFT, initial=0)


def luminosity_below(luminosity):
    """The integral of Table 2's broken power law, by hand."""

    def integral(x):
        return np.where(x <= 1, 10 - 1 / x, 9 + (1 - x**-2.0) / 2)

    return integral(np.clip(luminosity / 5e44, 0.1, 1e4)) / integral(np.array(1e4))


def snakemake(folder, *targets, **config):
    (folder / "changes.yaml").write_text(yaml.safe_dump(config))
    options = ["--cores", "1", "--directory", folder, "--configfile", folder / "changes.yaml"]
    command = [sys.executable, "-m", "snakemake", *targets, *options]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("population")
    targets = "population", "population_chapter"
    run = snakemake(folder, *targets, population={"sources": "drawn", "draws": DRAWS})
    assert run.returncode == 0, run.stderr
    return folder


@pytest.fixture(scope="module")
def draws(folder):
    return read_draws([folder / f"results/default/inputs/populations/0-{DRAWS}.npz"])


@pytest.fixture(scope="module")
def drawn(draws):
    return draws[draws["population"] == 0]


@pytest.mark.parametrize(
    ("column", "below"),
    [
        ("redshift", lambda z: np.interp(z, REDSHIFT, WITHIN_REDSHIFT) / WITHIN_REDSHIFT[-1]),
        ("luminosity", luminosity_below),
        ("index", stats.truncnorm(-4, 8, loc=2, scale=0.25).cdf),
        ("ra_deg", lambda ra: ra / 360),
        ("dec_deg", lambda dec: (1 + np.sin(np.radians(dec))) / 2),
    ],
)
def test_the_draw_follows_table_2(drawn, column, below):
    result = stats.kstest(drawn[column].to_numpy(), below)
    assert result.pvalue > 1e-3


def test_the_number_of_sources_and_the_bright_tail_follow_table_2(drawn):
    assert abs(len(drawn) - WITHIN_REDSHIFT[-1]) < 4 * np.sqrt(WITHIN_REDSHIFT[-1])
    bright = int((drawn["luminosity"] > 2e45).sum())
    assert stats.binomtest(bright, len(drawn), 1 - luminosity_below(2e45)).pvalue > 1e-3


def test_distances_and_fluxes_are_astropys(drawn):
    distance = COSMOLOGY.luminosity_distance(drawn["redshift"].to_numpy()).to_value("cm")
    np.testing.assert_allclose(drawn["distance"], distance, rtol=0.01)
    flux = drawn["luminosity"] / (4 * np.pi * distance**2)
    np.testing.assert_allclose(drawn["flux"], flux, rtol=0.01)


def test_the_list_holds_the_sources_that_pass_the_cuts(folder, draws):
    populations = read_populations(folder / "results/default/inputs/sources.csv")
    passing = draws[(draws["dec_deg"] > -5) & (draws["flux"] >= 5e-12)]
    assert [sorted(entry.luminosity for entry in entries) for entries in populations] == [
        sorted(passing["luminosity"][passing["population"] == number]) for number in range(DRAWS)
    ]
    assert passing["redshift"].is_unique
    least = 5e-12 * 4 * np.pi * COSMOLOGY.luminosity_distance(REDSHIFT).to_value("cm") ** 2
    expected = np.trapezoid(PER_REDSHIFT * (1 - luminosity_below(least)), REDSHIFT)
    expected *= (1 + np.sin(np.radians(5))) / 2
    assert abs(len(passing) - DRAWS * expected) < 4 * np.sqrt(DRAWS * expected)


def test_a_population_does_not_depend_on_its_batch(folder, draws):
    batch = "results/default/inputs/populations/3-5.npz"
    assert snakemake(folder, batch, population={"sources": "drawn", "draws": DRAWS}).returncode == 0
    again = read_draws([folder / batch])
    assert again["flux"].tolist() == draws["flux"][draws["population"].isin([3, 4])].tolist() != []


def test_the_chapter_counts_the_draw(folder, drawn):
    chapter = Chapter.read(folder / "results/default/chapters/population.json")
    assert f"{drawn['selected'].sum()} of {len(drawn):,}" in chapter.findings[0]


def test_the_figures_curves_are_table_2():
    settings = load_config().population
    per_redshift = sources_per_redshift(REDSHIFT[1:], settings.redshift, Cosmology())
    np.testing.assert_allclose(per_redshift, PER_REDSHIFT[1:], rtol=1e-3)
    luminosity = np.geomspace(5e43, 5e48, 5001)
    below = cumulative_trapezoid(luminosity_density(luminosity, settings.luminosity), luminosity)
    np.testing.assert_allclose(below, luminosity_below(luminosity[1:]), rtol=1e-4)
    index = np.linspace(1, 4, 7)
    expected = stats.truncnorm(-4, 8, loc=2, scale=0.25).pdf(index)
    np.testing.assert_allclose(index_density(index, settings.index), expected)


def test_a_users_catalogue_needs_no_drawing(tmp_path):
    (tmp_path / "my sources.csv").write_text("Name;RA;Dec\nNGC 1068;40,67;-0,01\n")
    run = snakemake(
        tmp_path, "population", population={"sources": str(tmp_path / "my sources.csv")}
    )
    assert run.returncode == 0, run.stderr
    assert "draw_populations" not in run.stderr
    ((entry,),) = read_populations(tmp_path / "results/default/inputs/sources.csv")
    assert (entry.source.name, entry.source.ra) == ("NGC 1068", np.radians(40.67))
