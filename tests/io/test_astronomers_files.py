"""Catalogues, spectra, events and hits as people really have them."""

import gzip
import shutil

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

from nucalib.api import LlhQuery
from nucalib.detector.formats.icecube_tables import read_season_events
from nucalib.errors import InputError
from nucalib.io.columns import unit_factor
from nucalib.io.tables import read_table
from nucalib.release_layout import TableFile
from nucalib.sky.catalogue import read_catalogue
from nucalib.sky.spectrum_files import HEADINGS, spectrum_rows
from nucalib.tracks.hits import read_events

NGC_1068, CEN_A = (40.6696, -0.0133), (201.3651, -43.0191)
ERG_IN_GEV = 624.151


@pytest.fixture
def faults(test_data):
    return test_data.parent / "faults/files"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.txt").write_text(text)
        return tmp_path / "table.txt"

    return save


def first_place(path, used=()):
    source = read_catalogue(path, used)[0].source
    return tuple(np.degrees([source.ra, source.dec]))


@pytest.mark.parametrize(
    ("name", "place", "error"),
    [
        ("split_sign.csv", CEN_A, 1e-3),
        ("split_arcmin.csv", (77.3582, 5.6931), 1e-3),
        ("split_float_parts.fits", (40.6696, -0.5133), 1e-3),
        ("skycoord.ecsv", NGC_1068, 1e-9),
        ("viz.vot", NGC_1068, 1e-9),
        ("glon.csv", NGC_1068, 0.05),
        ("b1950.csv", NGC_1068, 1e-3),
    ],
)
def test_coordinates_in_published_forms(faults, name, place, error):
    assert first_place(faults / name) == pytest.approx(place, abs=error)


@pytest.mark.parametrize(
    "text",
    [
        "RA_h,RA_m,RA_s,Dec_d,Dec_m,Dec_s\n13,25,27.6,-43,01,09\n",
        "ra,m,s,dec,m,s\n13,25,27.6,-43,1,9\n",
        "# ra dec\n# h deg\n13.42434 -43.0191\n",
        "RAh RAm RAs x DEd DEm DEs\n13 25 27.6 - 43 01 09\n",
        "dec_sign,name,dec_deg,dec_arcmin,ra_hours,ra_min\n-1,A,43,1.15,13,25.46\n",
        "RAd,RAm,RAs,DEd,DEm,DEs\n201,21,54,-43,-1,-9\n",
        "ra,dec\nh,deg\n13.42434,-43.0191\n",
        "RA (decimal hours),Dec (J2000; deg)\n13.42434,-43.0191\n",
        "RAh,DEd\n13.42434,-43.0191\n",
        "RA/rad\tDec in radians\n3.514484\t-0.750825\n",
        "ra,dec\n3.514484 rad,-0.750825 rad\n",
        "ra,ra_arcmin,dec,dec_arcmin\n201,21.906,-43,1.146\n",
        "_RAJ2000,_DEJ2000,RAh,RAm,RAs,DE-,DEd,DEm,DEs\n201.365,-43.019,13,25,27.6,-,43,1,9\n",
        "glon,glat,alpha,delta\n309.5159,19.4173,2.1,12\n",
        "Name;RA;Dec;version;;\nA;201,365;-43,019;1.2;;check this\n",
        'name ra dec z\nA 201.3651 -43.0191 ""\n',
        "l,b\n309.5159,19.4173\n",
        "RA1950,DE1950,RA2000,DE2000\n200.632,-42.759,201.3651,-43.0191\n",
        "| Name | RA | Dec |\n|:--|--:|--:|\n| Cen A | 201.3651 | -43.0191 |\n",
        "Sources: name, ra, dec\n\nname,ra,dec\n# ra, dec in degrees\nA,201.3651,-43.0191\n",
        "name ra dec\nA 201.3651 -43.0191 # a radio galaxy\n",
    ],
)
def test_other_ways_to_write_one_position(saved, text):
    assert first_place(saved(text)) == pytest.approx(CEN_A, abs=1e-3)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("form", ["votable", "ascii.ipac", "ascii.mrt", "fits", "ascii.ecsv"])
def test_astropys_formats_whatever_the_files_name(tmp_path, form, packed):
    table = Table({"Name": ["Cen A", "NGC 1068"]})
    ra, dec = np.transpose([CEN_A, NGC_1068]) * u.deg
    if form in ("votable", "ascii.ipac", "ascii.mrt"):
        table["ra"], table["dec"] = ra.to(u.rad), dec
    else:
        table["where"] = SkyCoord(ra, dec).galactic
    table.write(path := tmp_path / "table.dat", format=form)
    if packed:
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert first_place(path) == pytest.approx(CEN_A, abs=1e-4)
    assert np.degrees(read_catalogue(path)[1].source.dec) == pytest.approx(NGC_1068[1], abs=1e-4)


@pytest.mark.parametrize(
    ("equinox", "row"), [("J2000", "02 42 40.7 -00 00 48"), ("B1950", "02 40 07.1 -00 13 32")]
)
def test_a_journals_table(saved, equinox, row):
    parts = [("1- 2 I2 h RAh", f"Hour ({equinox})"), ("4- 5 I2 min RAm", "Minute")]
    parts += [
        ("7-10 F4.1 s RAs", "Second"),
        ("12 A1 --- DE-", "Sign"),
        ("13-14 I2 deg DEd", "Degree"),
    ]
    parts += [("16-17 I2 arcmin DEm", "Minute"), ("19-20 I2 arcsec DEs", "Second")]
    rule, described = "-" * 80, [f"  {part} {meaning}" for part, meaning in parts]
    top = [
        "Byte-by-byte Description of file: t.txt",
        rule,
        " Bytes Format Units Label Explanations",
    ]
    text = "\n".join([*top, rule, *described, rule, row, ""])
    assert first_place(saved(text)) == pytest.approx(NGC_1068, abs=1e-3)


def test_random_positions_survive_every_spelling(saved):
    rng = np.random.default_rng(0)
    truth = SkyCoord(rng.uniform(0, 360, 60), rng.uniform(-1.5, 1.5, 60) ** 11, unit="deg")
    for mark in ",;\t|":
        for header, sep in [("ra dec", ":"), ("ra dec", " "), ("RAh RAm RAs DEd DEm DEs", mark)]:
            ra = truth.ra.to_string("hourangle", sep=sep, pad=True, precision=3)
            dec = truth.dec.to_string(sep=sep, pad=True, alwayssign=True, precision=2)
            rows = "".join(f"{one}{mark}{other}\n" for one, other in zip(ra, dec, strict=True))
            entries = read_catalogue(saved(f"{header.replace(' ', mark)}\n{rows}"))
            found = SkyCoord([(e.source.ra, e.source.dec) for e in entries], unit="rad")
            assert found.separation(truth).arcsec.max() < 0.02


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("RAh,RAm,RAs,DEd,DEm,DEs\n2,42,40.7,0,0,48\n", "drops the sign of -00"),
        ("ra,dec,dec_min\n40,5.7,5.1\n", "must be whole"),
        ("RAh,RAm,DEd,DEm\n2,75,1,1\n", "between 0 and 60"),
        ("# Equinox B1950\nra,dec\n40.03,-0.23\n", "mentions an equinox such as B1950"),
        ("ra,dec,equinox\n40.03,-0.23,1950\n", "mentions an equinox"),
        ("ra [rad],dec\n0.7,0.1\n", "dec is 0.1; state its unit"),
        ("RA_opt,DE_opt,L,B\n77.3,5.7,44.1,15\n", "no header that names both coordinates"),
        ('name,ra,dec,note\nA,1,2,"one\n# two"\nB,1,95,"x"\n', "line 4: dec is 95"),
        ("NGC1068 40.67 -0.01\n", "no header that names both coordinates"),
        ("PK\x03\x04", "is a spreadsheet"),
        ("name,ra,dec,redshift\nA,1,2,1137\n", "redshift is 1137"),
        ("ra\tdec\tweight\n10\t20\t1,000\n", "weight is 1,000"),
    ],
)
def test_what_is_ambiguous_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_catalogue(saved(text))


@pytest.mark.parametrize(
    ("name", "unit"), [("ra_hours_decimal.csv", "hours"), ("radians.csv", "radians")]
)
def test_an_implausible_list_gets_a_request_for_its_unit(faults, saved, name, unit):
    with pytest.raises(InputError, match=f"looks like {unit}; state the unit"):
        read_catalogue(faults / name)
    header = f"ra [{unit}],dec" + " [rad]" * (unit == "radians")
    stated = saved((faults / name).read_text().replace("ra,dec", header))
    assert first_place(stated) == pytest.approx(NGC_1068, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "redshift"),
    [
        ("sdss_z_magnitude.csv", None),
        ("sdss_redshift.csv", 0.0038),
        ("z_m99.csv", None),
        ("z_lim.csv", None),
    ],
)
def test_only_a_redshift_is_a_redshift(faults, name, redshift):
    assert read_catalogue(faults / name)[0].source.redshift == redshift


def test_a_magnitude_is_no_count_of_minutes(saved):
    assert first_place(saved("name,ra,dec,M\nA,40,30,-23\n")) == pytest.approx((40, 30))


def test_only_the_columns_of_a_run_are_checked(saved):
    path = saved("name,ra,dec,z,weight,index\nA,10,20,unsure,2,steep\n")
    assert first_place(path) == pytest.approx((10, 20))
    query = LlhQuery(data=".", catalogue=path, stack=True)
    assert query.entries()[0].weight == 2
    assert query.sources_note() == (
        "Read 1 source; the first is A, at RA 10.000°, Dec +20.000° (ICRS). "
        "Used: name, ra, dec, weight. Ignored columns of table.txt: z, index."
    )
    with pytest.raises(InputError, match="z is unsure"):
        read_catalogue(path, ["redshift"])


@pytest.mark.parametrize(
    "name",
    ["gll_psch_v13.fit.gz", "table-4LAC-DR3-h.fits", "icecat1_gold_bronze.csv", "seyferts_48.csv"],
)
def test_published_catalogues_as_astropy_reads_them(test_data, name):
    path = test_data / "catalogues" / name
    table, entries = Table.read(path, **{"hdu": 1} if ".fit" in name else {}), read_catalogue(path)
    (ra,), (dec,) = (
        [table[n] for n in names if n in table.colnames]
        for names in (("RAJ2000", "RA", "ra_deg"), ("DEJ2000", "DEC", "dec_deg"))
    )
    found = np.degrees([(entry.source.ra, entry.source.dec) for entry in entries])
    np.testing.assert_allclose(found, np.transpose([ra, dec]), atol=1e-4)
    if "Redshift" in table.colnames:
        known = (np.ma.filled(table["Redshift"], 0) > 0).sum()
        assert sum(entry.source.redshift is not None for entry in entries) == known > 500


def spectrum(path, *options):
    return spectrum_rows(read_table(path, HEADINGS), *options)[0][:, :2]


def test_spectra_with_tabs_or_a_commented_header(faults):
    assert spectrum(faults / "spectrum_tabs.csv")[1].tolist() == [1000, 2.5e-12]
    assert spectrum(faults / "spectrum_savetxt.csv").tolist() == [[100, 1e-10], [1000, 1e-12]]
    with pytest.raises(InputError, match="line 2: energy_gev is #DIV/0!"):
        spectrum(faults / "spectrum_error_cell.csv")


@pytest.mark.parametrize(
    ("name", "options", "energy", "squared_gev"),
    [
        ("spectra/model_murase_et_al.txt", [], 0.722408, 1.016119e-8),
        ("spectra/inoue_icrc2023.txt", [], 10**-1.37838, 10**-12.60803 * ERG_IN_GEV),
        ("spectra/model_inoue_et_al.txt", [None, "up"], 0.0125893, 1.414752e-12),
        ("spectra/model_inoue_et_al.txt", [None, "3"], 0.0125893, 1.414752e-12),
        ("spectra/stochastic_highP.txt", ["GeV, GeV/cm2/s"], 20.85412, 4.606314e-10),
        ("ngc1068_2022/ngc1068_spectrum_68.txt", [], 1500, 3.104251e-8),
    ],
)
def test_published_spectra(test_data, name, options, energy, squared_gev):
    expected = [energy, squared_gev / energy**2]
    np.testing.assert_allclose(spectrum(test_data / name, *options)[0], expected, rtol=2e-5)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("stochastic_highP.txt", [], "does not state its units"),
        ("model_inoue_et_al.txt", [], "say which is the flux"),
        ("model_inoue_et_al.txt", [None, "low"], "line .* can't be negative"),
        ("model_murase_et_al.txt", ["TeV, TeV/cm2/s"], "in GeV, but --spectrum-units TeV"),
        ("stochastic_highP.txt", ["GeV, 1/cm2/s"], "can't have the unit"),
    ],
)
def test_an_unclear_spectrum_is_refused(test_data, name, options, cause):
    with pytest.raises(InputError, match=cause):
        spectrum(test_data / "spectra" / name, *options)


@pytest.mark.parametrize(
    "text",
    [
        "energy_gev,flux\n2000,0.000000000000005\n",
        "E [TeV]  dN/dE [TeV^-1 cm^-2 s^-1]\n2  5e-12\n",
        "Energy (TeV);E² dN/dE (TeV/m²/s)\n2;2,0e-7\n",
        "log10(E/GeV),log10 flux [/GeV/cm2/s]\n3.30103,-14.30103\n",
        "E [GeV],LogParabola_dnde [(GeV cm2 s)^-1]\n2000,5e-15\n",
        "# Neutrino energy [TeV]   E^2 dN/dE [TeV/cm2/s]\n2 2e-11\n",
        "energy,sed\nTeV,1e-11 TeV cm-2 s-1\n2,2\n",
    ],
)
def test_one_flux_in_many_units(saved, text):
    np.testing.assert_allclose(spectrum(saved(text)), [[2000, 5e-15]], rtol=1e-6)


@pytest.mark.parametrize("first", ["1e2 nan", "#N/A 1e-9", "100.5 none"])
def test_a_damaged_first_row_is_no_header(saved, first):
    with pytest.raises(InputError, match="line 1: "):
        spectrum(saved(f"{first}\n1e3 1e-10\n1e4 1e-11\n"), "GeV, GeV/cm2/s")


def test_units_as_people_write_them():
    assert unit_factor("TeVcm^(-2)s^(-1)", "GeV/(cm2 s)") == pytest.approx(1000)
    assert unit_factor("erg cm$^{-2}$ s$^{-1}$", "GeV/(cm2 s)") == pytest.approx(ERG_IN_GEV)
    assert unit_factor("GeV/cm2/s/sr", "GeV/(cm2 s)") is None


def test_events_with_a_column_of_text(faults, tmp_path):
    shutil.copy(faults / "events_text_column.csv", tmp_path)
    events = read_season_events(TableFile(tmp_path, "events_text_column.csv"))
    assert len(events) == 11
    assert np.degrees(events.dec[-1]) == pytest.approx(19.803)


def test_hits_as_graphnet_saves_them(faults, saved):
    (event,) = read_events(faults / "graphnet_hits.csv")
    assert (event.position[1].tolist(), event.time[1]) == ([100, 40, -33], 410)
    (event,) = read_events(
        saved("event_no,sensor_pos_x [cm],sensor_pos_y,sensor_pos_z,t_us\n1,5,2,3,4\n")
    )
    assert (*event.position[0], event.time[0]) == pytest.approx((0.05, 2, 3, 4000))


def test_a_stray_byte_in_an_unused_column_of_a_fits_file(tmp_path):
    Table({"ra": [40.0], "dec": [5.0], "note": [b"Andr\xe9"]}).write(tmp_path / "a.fits")
    assert first_place(tmp_path / "a.fits") == pytest.approx((40, 5))
