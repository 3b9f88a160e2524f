"""The paper's chapter by real Snakemake, with a user's catalogue and with no source."""

import subprocess
import sys

import pandas as pd
import pytest
import xarray as xr
import yaml

from nucalib.io.files import PROJECT
from nucalib.io.provenance import read_rows
from nucalib.plots.report import Chapter
from nucalib.stages.paper.sky import read_sky

NAMES = [r"=$\broken{$ <b>", "007"]
CATALOGUE = f"""name,ra,dec,redshift,luminosity,index,events
{NAMES[0]},10,70,0.05,,2.0,30
{NAMES[1]},12,71,0.1,,2.4,0
"""
SMALL = {
    "livetime": "1 yr",
    "selection": {"radius": "2 deg"},
    "paper": {
        "sky": {"min_dec": "60 deg"},
        "single_source": {"kept_events": [0, 500]},
        "cases": ["informed"],
    },
}


def paper_chapter(folder, sources, **ensembles):
    config = SMALL | {"population": {"sources": sources, "draws": 0}}
    config["paper"] = SMALL["paper"] | {"ensembles": ensembles}
    (folder / "changes.yaml").write_text(yaml.safe_dump(config))
    options = ["--cores", "1", "--directory", folder, "--configfile", folder / "changes.yaml"]
    command = [sys.executable, "-m", "snakemake", "paper_chapter", *options]
    run = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    return Chapter.read(folder / "results/default/chapters/paper.json")


def test_a_catalogue_and_then_no_source(tmp_path):
    (tmp_path / "mine.csv").write_text(CATALOGUE)
    results = tmp_path / "results/default"
    chapter = paper_chapter(tmp_path, str(tmp_path / "mine.csv"), fixed={"replicates": 2})

    names = [*(f"paper_figure_{n}" for n in (1, *range(3, 10))), "paper_table_3", "paper_table_4"]
    expected = {f"{name}.{kind}" for name in (*names, "joint_total") for kind in ("pdf", "png")}
    assert {path.name for path in (results / "figures").iterdir()} == expected
    assert NAMES[0] in chapter.findings[0]
    assert not any("the paper" in finding for finding in chapter.findings)
    assert (read_sky(results / "paper/events.nc").component == 0).sum() == 30
    table = pd.read_csv(results / "tables/paper_table_4.csv")
    assert table["name"].tolist() == [f"'{NAMES[0]}", NAMES[1]]
    assert table["informed"][0] > 0.999 > table["informed"][1]
    with_none, with_all = xr.load_datatree(results / "paper/single_source.nc")["kept_events"].leaves
    assert with_none["n"].mean() < 3
    assert with_all["n"].mean() == pytest.approx(int(with_all.name), rel=0.3)
    assert read_rows(results / "joint_fits.nc")["name"].tolist() == ["", *NAMES] * 2

    chapter = paper_chapter(tmp_path, "none", background={"replicates": 2})
    assert "no source" in chapter.findings[0]
    assert not (results / "figures/paper_figure_4.png").exists()
    assert read_rows(results / "joint_fits.nc")["n_sources"].tolist() == [0, 0]
