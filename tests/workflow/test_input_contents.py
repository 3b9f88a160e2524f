"""A study follows what its input files hold, whatever their dates."""

import os
import re
import shutil
from functools import reduce
from pathlib import Path

import pytest
from detector import small_release as small
from workflow.runs import results_of, snakemake

from nucalib.config import load_config
from nucalib.config.fields import merged
from nucalib.io.files import PROJECT
from nucalib.study.running import input_contents
from nucalib.study.running.input_contents import (
    file_digest,
    release_digest,
    stan_digest,
    with_contents,
)
from nucalib.study.scenarios import Scenario

LONG_AGO = (10**9, 10**9)


def move_older_over(path, content):
    """Do as `mv` does with a file from long ago."""
    older = path.with_name("older")
    older.write_bytes(content)
    os.utime(older, LONG_AGO)
    older.replace(path)


def write_release(folder, area=100.0):
    small.write_season(folder, "IC40")
    small.write_response(folder, "IC40", small.area_rows(area))
    return folder


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder))


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUCALIB_CACHE", str(tmp_path / "cache"))


def test_an_older_catalogue_and_release_are_read_and_fresh_copies_are_not(tmp_path):
    catalogue, release = tmp_path / "sources.csv", zipped(write_release(tmp_path / "release"))
    catalogue.write_text("name,ra,dec\nfirst,40,10\n")
    changes = {"population": {"sources": str(catalogue)}, "detector": str(release)}
    results = results_of(tmp_path, "population", "detector", **changes)
    (first,) = results.glob("inputs/detector*")
    converted = first.read_bytes()

    move_older_over(catalogue, b"name,ra,dec\nother,40,10\n")
    move_older_over(release, zipped(write_release(tmp_path / "other", area=200.0)).read_bytes())
    results_of(tmp_path, "population", "detector", **changes)
    assert "other" in (results / "inputs/sources.csv").read_text()
    (second,) = results.glob("inputs/detector*")
    assert second.read_bytes() != converted

    catalogue.touch()
    shutil.copyfile(tmp_path / "other.zip", release)
    assert "Nothing to be done" in snakemake(tmp_path, "population", "detector", **changes).stderr


def test_batches_follow_an_older_spectrum_and_array(tmp_path):
    spectrum, array = tmp_path / "spectrum.csv", tmp_path / "array.csv"
    spectrum.write_text("energy_gev,flux\n100,1\n1e8,1e-12\n")
    array.write_text("x,y,z\n0,0,0\n")
    changes = {
        "sky": {"source_spectrum": {"shape": "table", "table": str(spectrum)}},
        "priors": {"normalisation": "events"},
        "tracks": {"study": {"array": str(array), "medium": "ice"}},
    }

    def batch_folders():
        run = snakemake(tmp_path, "gather_fits", "tracks", "--dry-run", **changes)
        assert run.returncode == 0, run.stderr
        return set(re.findall(r"results/smoke/(\S*batches/[^/]+)/", run.stdout))

    before = batch_folders()
    assert {folder.split("/")[0] for folder in before} == {"batches", "tracks"}
    move_older_over(spectrum, b"energy_gev,flux\n100,1\n1e8,1e-13\n")
    move_older_over(array, b"x,y,z\n0,0,1\n")
    assert not before & batch_folders()


@pytest.mark.parametrize(
    "key",
    [
        *("atmosphere", "sky.source_spectrum.table", "population.sources", "flares.catalogue"),
        *("tracks.prior.table", "tracks.study.array", "mceq.database"),
    ],
)
def test_each_named_file_counts_by_its_content_alone(tmp_path, key):
    def contents(path):
        named = reduce(lambda value, part: {part: value}, reversed(key.split(".")), str(path))
        changes = {"tracks": {"study": {"medium": "ice"}}}
        if key.startswith("sky"):
            changes |= {"sky": {"source_spectrum": {"shape": "table"}}}
        return with_contents(load_config(**merged(changes, named))).resolved()

    path, copy = tmp_path / "input", tmp_path / "copy"
    path.write_text("one")
    copy.write_text("one")
    assert contents(path) == contents(copy)
    move_older_over(path, b"two")
    assert contents(path) != contents(copy)


def test_a_folder_equals_its_zip_and_events_count_only_if_asked_for(tmp_path):
    folder = write_release(tmp_path / "release")
    archive = zipped(folder)
    assert release_digest(folder, True) == release_digest(archive, True)
    events = folder / "events/IC40_exp.csv"
    move_older_over(events, events.read_bytes().replace(b"77.358", b"77.359"))
    assert release_digest(folder, True) != release_digest(archive, True)
    assert release_digest(folder, False) == release_digest(archive, False)


def test_a_file_is_read_once_until_it_changes_even_under_its_old_date(tmp_path, monkeypatch):
    (path := tmp_path / "table").write_text("one")
    os.utime(path, LONG_AGO)
    monkeypatch.setattr(input_contents, "SETTLED_SECONDS", -1)
    opened, plain_open = [], Path.open
    monkeypatch.setattr(Path, "open", lambda p, *a, **k: opened.append(p) or plain_open(p, *a, **k))
    first = file_digest(path)
    assert (file_digest(path), opened.count(path)) == (first, 1)
    changed = path.stat().st_ctime_ns
    while path.stat().st_ctime_ns == changed:  # until the file system's clock has ticked
        path.write_text("two")
        os.utime(path, LONG_AGO)
    assert file_digest(path) != first


def test_batches_follow_the_text_of_the_stan_programs(tmp_path, monkeypatch, request):
    def fingerprinted():
        stan_digest.cache_clear()
        single = Scenario("background", 5.5, 0.04).folder(config)
        return single, Scenario("stated", case="shared").folder(config)

    request.addfinalizer(stan_digest.cache_clear)
    config = load_config()
    before = fingerprinted()
    shutil.copytree(PROJECT / "stan", tmp_path / "stan", copy_function=shutil.copyfile)
    monkeypatch.setattr(input_contents, "PROJECT", tmp_path)
    assert fingerprinted() == before
    move_older_over(tmp_path / "stan/parts/priors.stan", b"")
    assert all(now != then for now, then in zip(fingerprinted(), before, strict=True))
