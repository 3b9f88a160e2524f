"""Small releases with each quirk of the real ones, and with the damage that files come to."""

import os
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from detector import small_release as small

from nucalib.detector import read_detector, read_events
from nucalib.detector.cleaning import read_clean_events
from nucalib.detector.formats import icecube as release_module
from nucalib.detector.formats.storage import flatten
from nucalib.errors import InputError
from nucalib.io import delimited

EVENTS, UPTIME = "events/IC79_exp.csv", "uptime/IC79_exp.csv"
AREA, SMEARING = "irfs/IC79_effectiveArea.csv", "irfs/IC79_smearing.csv"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUCALIB_CACHE", str(tmp_path / "cache"))
    small.write_response(tmp_path / "release", "IC79")
    small.write_season(tmp_path / "release", "IC79")
    return tmp_path / "release"


def contents(release):
    detector, events = read_events(release)
    return flatten(detector.seasons[0], "season") | flatten(events, "events")


def edit(path, change):
    path.write_bytes(change(path.read_text()).encode())


def test_values_and_units(folder):
    detector, events = read_events(folder)
    assert detector.livetime == 15 * 86400
    np.testing.assert_allclose(detector.log_energy_edges, np.linspace(2, 5, 31))
    np.testing.assert_allclose(detector.seasons[0].response.area.values, 100)
    read = [
        events.mjd,
        events.log_energy_reco,
        *np.degrees([events.ang_err, events.ra, events.dec]),
    ]
    np.testing.assert_allclose(np.transpose(read), np.array(small.EVENT_ROWS)[:, :5], rtol=1e-15)


def test_zip_and_parent_folder_equal_the_folder(folder):
    archive = folder.with_suffix(".zip")
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("__MACOSX/release/events/._IC79_exp.csv", b"\0\5")
    np.testing.assert_equal(contents(archive), contents(folder))
    np.testing.assert_equal(contents(folder.parent), contents(folder))


def frame(text):
    header, *rows = text.splitlines()
    return pd.DataFrame(np.loadtxt(rows), columns=header.split()[1:])


FORMS = {
    "no #": lambda text: text[1:],
    "no header": lambda text: text.partition("\n")[2],
    "renamed": lambda text: frame(text).add_prefix("my_").to_csv(sep=" ", index=False),
    "commas": lambda text: frame(text).to_csv(index=False),
    "pandas' index": lambda text: frame(text).to_csv(),
    "pandas' header": lambda text: pd.DataFrame(frame(text).to_numpy()).to_csv(index=False),
    "reordered": lambda text: frame(text).iloc[:, ::-1].to_csv(index=False),
    "usual names, reordered": lambda text: (
        frame(text)
        .rename(columns={"log10(E/GeV)": "logE", "AngErr[deg]": "sigma_deg", "MJD[days]": "time"})
        .iloc[:, ::-1]
        .to_csv(index=False)
    ),
    "decimal commas": lambda text: frame(text).to_csv(sep=";", decimal=",", index=False),
    "decimal commas and tabs": lambda text: frame(text).to_csv(sep="\t", decimal=",", index=False),
    "quoted lines": lambda text: "".join(f'"{line}"\n' for line in text.splitlines()),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title, blanks, comments": lambda text: f"Season of 2010, good runs\n\n{text}\n,,\n# end",
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_other_forms_of_every_table_read_the_same(folder, form):
    clean = contents(folder)
    for name in (EVENTS, UPTIME, AREA, SMEARING):
        edit(folder / name, form)
    np.testing.assert_equal(contents(folder), clean)


def test_stated_units_are_converted_and_other_columns_are_not_checked(folder):
    clean = read_events(folder)
    edit(folder / EVENTS, lambda text: in_radians(text).replace("[deg]", "[rad]"))
    edit(folder / EVENTS, lambda text: text.replace("\n", ",Remarks\n"))
    edit(folder / AREA, lambda text: text.replace("cm^2", "m^2"))
    detector, events = read_events(folder)
    np.testing.assert_allclose(list(vars(events).values()), list(vars(clean[1]).values()))
    np.testing.assert_allclose(detector.seasons[0].response.area.values, 100e4)


@pytest.mark.parametrize("name", ["IC79_exp-1.csv", "IC79_exp.tab"])
def test_other_downloads_names(folder, name):
    clean = contents(folder)
    (folder / EVENTS).rename(folder / "events" / name)
    np.testing.assert_equal(contents(folder), clean)
    small.write_season(folder, "IC79")
    with pytest.raises(InputError, match="remove one"):
        read_events(folder)


def test_chunks_change_neither_values_nor_line_numbers(folder, monkeypatch):
    whole = contents(folder)
    monkeypatch.setenv("NUCALIB_CACHE", str(folder.parent / "other cache"))
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "_TOP_LINES", 5)
    np.testing.assert_equal(contents(folder), whole)
    edit(folder / SMEARING, lambda text: text + "\n\nx")
    with pytest.raises(InputError, match="line 148: "):
        read_detector(folder)


def test_overlapping_uptime_counts_once(folder):
    intervals = [[56020, 56030], [56000, 56010], [56002, 56003], [56008, 56012], [56040, 56040]]
    small.write(folder / UPTIME, small.UPTIME, intervals)
    uptime = read_detector(folder).seasons[0].uptime
    assert uptime.days == 22
    assert uptime.contains(np.array([55999, 56011, 56015, 56031])).tolist() == [0, 1, 0, 0]


def test_ten_year_layout_with_overlapping_seasons(folder):
    for later, name in enumerate(["IC86_I", "IC86_II", "IC86_VII"], start=1):
        small.write_season(folder, name, later)
    small.write_response(folder, "IC86_I", small.area_rows(1))
    small.write_response(folder, "IC86_II", small.area_rows(2))
    areas = [season.response.area_table.area.max() for season in read_detector(folder).seasons]
    assert areas == [100, 1, 2, 2]
    detector, events = read_events(folder, ["IC86_VII", "IC79"])
    assert detector.season_names == ["IC79", "IC86_VII"]
    assert events.season.tolist() == [0, 0, 0, 1, 1, 1]
    assert detector.livetime == 30 * 86400
    with pytest.raises(InputError, match="no season IC40; choose from IC79, IC86_I"):
        read_events(folder, ["IC40"])


@pytest.mark.parametrize("header", [f"run event subevent {small.EVENTS}", ""])
def test_fourteen_year_layout(folder, header):
    for later, name in enumerate(["IC86_I", "IC86_V", "IC86_IX", "IC86_XI"], start=1):
        small.write_season(folder, name, 100 * later)
        rows = [[118000, 12345678, 0, *row] for row in small.EVENT_ROWS]
        small.write(folder / f"events/{name}_exp.csv", header, rows)
    other_edges = small.smearing_rows(np.linspace(-90, 90, 42), [2.5, 4, 5.5])
    small.write_response(folder, "IC86", smearing=other_edges)
    detector, events = read_events(folder)
    assert detector.season_names == ["IC79", "IC86_I", "IC86_V", "IC86_IX", "IC86_XI"]
    assert np.array_equal(events.dec[-3:], events.dec[:3])
    first, shared = dict.fromkeys(season.response for season in detector.seasons)
    assert shared.energy_density.shape == (41, 500, 35)
    assert (first.area.at(0.0) > 0).tolist() == [True] * 30 + [False] * 5
    assert (shared.area.at(0.0) > 0).tolist() == [False] * 5 + [True] * 30


def test_varying_edges_zero_widths_and_empty_blocks(folder):
    rows = small.smearing_rows()
    blocks = rows.reshape(3, 3, 16, 11)
    blocks[0, 0, :, 4:] = 0
    blocks[1, 1, :4, 6:8] += 10
    blocks[1, 1, 4:8, 8:10] = 0.2
    blocks[2, 2, :, 4:6] = 4.5
    small.write_response(folder, "IC79", smearing=rows)
    response, rng = read_detector(folder).seasons[0].response, np.random.default_rng(0)

    def draw(band, log_energy):
        return response.smearing.draw(rng, np.full(4000, band), np.full(4000, log_energy))

    assert draw(0, 2.5)[0].mean() == pytest.approx(3.5, abs=0.02)
    reco, offset, ang_err = draw(1, 3.5)
    assert np.array_equal(offset > np.radians(5), reco < 3.25)
    assert np.degrees(ang_err[(reco > 3.25) & (reco < 3.5)]) == pytest.approx(0.2)
    assert (draw(2, 4.5)[0] == 4.5).all()
    assert (response.energy_density > 0).all()
    np.testing.assert_allclose(response.reco_probability(0).sum(axis=1), 1)
    assert response.reco_probability(4.4)[2, :, -1].sum() > 0.95


def test_season_without_events(folder):
    edit(folder / EVENTS, lambda text: text.partition("\n")[0])
    assert len(read_events(folder)[1]) == 0


def without_last(count):
    return lambda text: "".join(text.splitlines(keepends=True)[:-count])


def in_radians(text):
    table = frame(text)
    table.iloc[:, 2:] = np.radians(table.iloc[:, 2:])
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (EVENTS, lambda text: "", "holds no rows of numbers"),
        (EVENTS, lambda text: "<html>\n<p>Error 404 not found</p>\n", "holds no rows of numbers"),
        (EVENTS, lambda text: text[:-40], "line 4: the file is cut short"),
        (EVENTS, lambda text: text.replace("56001.12345678", "n/a"), "line 2: MJD.* is n/a"),
        (
            EVENTS,
            lambda text: text.replace("77.35800000", "nan"),
            "line 3: RA.* is nan; give a number",
        ),
        (EVENTS, lambda text: text.replace("89.5", "95.2"), "line 4: .* a declination lies"),
        (EVENTS, lambda text: text.replace("3.25", "1778."), r"line 2: .*log10\(E/GeV\)"),
        (EVENTS, lambda text: text.replace(" 1.5", " 0.0"), "line 3: .* must be above 0"),
        (EVENTS, lambda text: text.replace("56001.12345678", "#DIV/0!"), "line 2: .* is #DIV/0!"),
        (EVENTS, lambda text: text.replace("56002.50000000", "#N/A"), "line 3: .* is #N/A"),
        (EVENTS, lambda text: text.replace(" 56", " 56,"), "line 2: MJD.* is 56,001"),
        (EVENTS, lambda text: text.replace("AngErr[deg]", "AngErr[GeV]"), "does not convert"),
        (EVENTS, in_radians, "radians"),
        (EVENTS, lambda text: text.replace("log10(E/GeV) AngErr", "AngErr E"), "unusual order"),
        (EVENTS, lambda text: (text + text.partition("\n")[2] * 20)[:-4], "line 64: .* cut short"),
        (AREA, lambda text: text.replace("cm^2", "m"), r"A_Eff\[m\], m, does not convert"),
        (UPTIME, lambda text: "1 2 3\n", "has 3 columns of other names"),
        (UPTIME, lambda text: text[:-12], "line 3: .* the interval ends before it starts"),
        (UPTIME, without_last(2), "holds no uptime"),
        (AREA, without_last(1), "cut short"),
        (AREA, without_last(9), "cut short"),
        (AREA, lambda text: text.replace(" 100.", "-100.", 1), "line 2: .* negative"),
        (SMEARING, without_last(1), "cut short"),
        (SMEARING, without_last(16), "cut short"),
        (SMEARING, lambda text: text[:-50], "line 145: the file is cut short"),
    ],
)
def test_damage_gives_one_line(folder, name, damage, cause):
    edit(folder / name, damage)
    with pytest.raises(InputError, match=rf"\A{re.escape(str(folder / name))}.*{cause}.*\Z"):
        read_events(folder)


def test_missing_parts_give_one_line(folder):
    with pytest.raises(InputError, match="does not exist"):
        read_detector(folder / "absent")
    archive = folder.with_suffix(".zip")
    shutil.make_archive(folder, "zip", folder)
    archive.write_bytes(archive.read_bytes()[:-100])
    with pytest.raises(InputError, match="neither a folder nor a whole zip"):
        read_detector(archive)
    (folder / SMEARING).unlink()
    with pytest.raises(InputError, match="irfs/<season>_smearing"):
        read_detector(folder)


def zipped(folder, rename=str):
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w") as archive:
        for path in folder.glob("*/*"):
            archive.writestr(rename(path.relative_to(folder).as_posix()), path.read_bytes())
    return folder.with_suffix(".zip")


@pytest.mark.parametrize("prefix", ["../", "/", "a/../../", "..\\", "C:/"])
def test_a_zip_whose_members_point_outside_it_is_refused(folder, prefix):
    with pytest.raises(InputError, match="points outside"):
        read_events(zipped(folder, lambda name: prefix + name))


def test_a_zip_from_windows_reads_the_same_and_an_edit_in_it_is_seen(folder):
    archive = zipped(folder, lambda name: name.replace("/", "\\"))
    np.testing.assert_equal(contents(archive), contents(folder))
    read_detector(zipped(folder))
    edit(folder / UPTIME, lambda text: text.replace("56025", "56026"))
    assert read_detector(zipped(folder)).seasons[0].uptime.days == 16


def test_a_table_beyond_the_limit_is_refused_unread(folder):
    os.truncate(folder / SMEARING, 5 * 10**9)
    with pytest.raises(InputError, match="over 4 GB"):
        read_detector(folder)
    (folder / SMEARING).unlink()


def test_a_list_that_lost_its_last_lines_is_refused(folder):
    mjd = np.append(np.linspace(56000.3, 56010.2, 400), np.linspace(56020.6, 56025.4, 200))
    rows = [[time, *small.EVENT_ROWS[1][1:]] for time in mjd]
    small.write(folder / EVENTS, small.EVENTS, rows)
    assert read_clean_events(folder)[2].used == 600
    edit(folder / EVENTS, without_last(60))
    with pytest.raises(InputError, match=r"IC79_exp.csv ends at MJD 56023.95, with 10% .* cut"):
        read_clean_events(folder)


def test_cache_goes_by_content_and_not_by_place_or_date(folder, monkeypatch):
    read_detector(folder)
    copy = shutil.copytree(folder, folder.parent / "copy", copy_function=shutil.copy)
    with monkeypatch.context() as patch:
        patch.delattr(release_module, "_convert")
        assert read_detector(copy).seasons[0].uptime.days == 15
    before = (folder / UPTIME).stat()
    edit(folder / UPTIME, lambda text: text.replace("56025", "56026"))
    os.utime(folder / UPTIME, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read_detector(folder).seasons[0].uptime.days == 16


@pytest.mark.parametrize("kept", [0, 200])
def test_damaged_cache_is_made_again(folder, kept):
    clean = contents(folder)
    entries = list((folder.parent / "cache").iterdir())
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:kept])
    np.testing.assert_equal(contents(folder), clean)


def test_unwritable_cache_gives_one_line(folder, monkeypatch):
    monkeypatch.setenv("NUCALIB_CACHE", str(folder / EVENTS / "cache"))
    with pytest.raises(InputError, match="set NUCALIB_CACHE"):
        read_detector(folder)
