import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from nucalib.errors import InputError
from nucalib.sky.catalogue import MAX_SOURCES, PAPER_SOURCES, read_catalogue
from nucalib.sky.positions import typed_angle

CLEAN = "name,ra,dec,redshift\nBoötes A,183.6,-0.5,0.04\n007,56.25,29.3,\n"
AS_SAVED = {
    "clean": CLEAN.encode(),
    "excel utf-8": CLEAN.replace("\n", ",,\r\n").encode("utf-8-sig") + b",,,,,\r\n",
    "excel windows": CLEAN.encode("cp1252"),
    "excel unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "title and comments": f"My ra dec list\n# ra, dec\n\n{CLEAN}# done\n".encode(),
    "typographic minus": CLEAN.replace("-", "−").encode(),
    "pandas": "index,name,ra,dec,z\n0,Boötes A,183.6,-0.5,0.04\n1,007,56.25,29.3,NaN\n".encode(),
    "spaces": '# Name RA [deg] Dec z\n"Boötes A"  183.6 -0.5 0.04\n007 56.25 29.3 0\n'.encode(),
    "colons": (
        "Source Name,R.A. (J2000),DEC (J2000),Z\n"
        "Boötes A,12:14:24,-00:30:00,0.04\n007,03 45 00,+29 18 00,--\n"
    ).encode(),
    "symbols": (
        "object,RAJ2000,DEJ2000,z\nBoötes A,12h14m24s,−0°30′00″,0.04\n007,56.25°,29d18m,\n"
    ).encode(),
    "vizier": (
        "#Column\n\n_RAJ2000\tName\tRAJ2000\tDEJ2000\tz\ndeg\t\th:m:s\td:m:s\t\n---\t--\t--\t--\t--\n"
        "183.6\tBoötes A\t12 14 24\t-00 30 00\t0.04\n56.25\t007\t03 45 00\t+29 18 00\t\n"
    ).encode(),
    "a column a part": (
        "Name,RAh,RAm,RAs,DE-,DEd,DEm,DEs,z\n"
        "Boötes A,12,14,24.0,-,0,30,0,0.04\n007,3,45,0,+,29,18,0,\n"
    ).encode(),
    "lookalikes": (
        "name,ra,ra_min,ra_max,dec,alpha,delta,z\n"
        "Boötes A,183.6,183,184,-0.5,0.7,12,0.04\n007,56.25,56,57,29.3,0.1,8,\n"
    ).encode(),
    "hours": "name,ra_hours,dec,z\nBoötes A,12.24,-0.5,0.04\n007,3.75,29.3\n".encode(),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_every_form_gives_the_same_sources(tmp_path, form):
    (path := tmp_path / "sources.csv").write_bytes(AS_SAVED[form])
    entries = read_catalogue(path)
    assert [(e.source.name, e.source.redshift, e.index) for e in entries] == [
        ("Boötes A", 0.04, None),
        ("007", None, None),
    ]
    positions = np.degrees([(e.source.ra, e.source.dec) for e in entries])
    assert positions == pytest.approx(np.array([[183.6, -0.5], [56.25, 29.3]]))


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "fits.gz"])
def test_tables_with_units_are_converted(tmp_path, suffix):
    table = Table(
        {"Source_Name": ["A", "B"], "RA": [1.0, 2.0], "DEC": [-30.0, 45.0], "lum": [1e37, 2e37]},
        units={"RA": "rad", "DEC": "deg", "lum": "W"},
    )
    table["Redshift"] = MaskedColumn([0.1, 9.0], mask=[False, True])
    table["events"] = [3, 0]
    table.write(path := tmp_path / f"sources.{suffix}")
    first, second = read_catalogue(path)
    assert (first.source.name, first.source.redshift, first.events) == ("A", 0.1, 3)
    assert (first.source.ra, first.source.dec) == pytest.approx((1, -np.pi / 6))
    assert first.luminosity == pytest.approx(1e44)
    assert (second.source.redshift, second.events) == (None, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,ra,dec_deg\n\nA,1,2\nB,1,95.2\n", "line 4: dec_deg is 95.2; a declination lies"),
        ("name,ra,dec\nA,NaN,2\n", "line 2: ra is NaN"),
        ("name,ra,dec\nA,25:00:00,2\n", "line 2: ra is 25:00:00"),
        ("ra_deg,dec_deg\n12:14:24,2\n", "line 2: ra_deg is 12:14:24; this looks like hours"),
        ("name,ra,dec\nA,1,2\nA,3,4\n", "line 3: name is A; it is listed twice"),
        ("name,ra,dec\nA,1,5,2,5\n", "line 2: found 5 values under 3 headings"),
        ("name,ra,dec,z\nA,1,2,0.1\nB,1,2", "line 3: the file is cut short"),
        ('name,ra,dec\n"A,1,2\nB,1,2\n', "line 2: a quote is not closed"),
        ('ra,dec,weight\n1.5,2,"1,234"\n', "line 2: weight is 1,234"),
        ("ra,dec,index\n1,2,-2.0\n", "line 2: index is -2.0"),
        ("ra,dec,events\n1,2,2.5\n", "line 2: events is 2.5"),
        ("ra,dec,luminosity\n1,2,44.3\n", "line 2: luminosity is 44.3"),
        ("ra,RAJ2000,dec\n1,2,3\n", "another column gives another ra"),
        ("ra [kg],dec\n1,2\n", "does not convert"),
        ("name,x,y\nA,1,2\n", "no header that names both coordinates"),
        ("name,ra,dec\n", "lists no sources"),
        ("name,ra,dec\nA,1,2\nTotal,1,2\n", "line 3: name is Total; that looks like a sum"),
        ("SIMPLE  = cut short", "can't be read"),
        pytest.param("ra,dec\n" + "1,2\n" * (MAX_SOURCES + 1), "more than 100,000", id="long"),
    ],
)
def test_bad_input_names_file_line_and_cause(tmp_path, text, message):
    (path := tmp_path / "sources.csv").write_text(text)
    with pytest.raises(InputError, match=message) as error:
        read_catalogue(path)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("ra", "dec"),
    [
        ("183.6", "-0.5"),
        ("183,6", "−0,5"),
        ("183.6°,", " -.5 deg"),
        ("183.6d", "-0d30m"),
        ("12:14:24", "-00:30:00"),
        ("12 14 24.0", "–0 30"),
        ("12h 14m 24s.0", "−0° 30′ 00″.0"),
        ("12ʰ14ᵐ24ˢ", "-0°30'00''"),
        ("12.24h", "-30arcmin"),
    ],
)
def test_angles_as_people_type_them(ra, dec):
    assert (typed_angle(ra, "ra"), typed_angle(dec, "dec")) == pytest.approx((183.6, -0.5))


@pytest.mark.parametrize("text", ["", "NGC 1068", "12:75:00", "40.67 -0.01", "40.67 5.5"])
def test_what_is_no_angle_is_refused(text):
    with pytest.raises(InputError, match=r"--ra is .*; give degrees or sexagesimal"):
        typed_angle(text, "ra")


def test_the_papers_sources_add_up_to_its_33_events():
    assert sum(entry.events for entry in PAPER_SOURCES) == 33
