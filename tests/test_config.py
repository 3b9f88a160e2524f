import json

import pytest
import yaml

from nucalib.config import load_config, resolve_config
from nucalib.errors import InputError
from nucalib.io.files import PROJECT


def changed(text):
    return resolve_config(yaml.safe_load(text))


def test_defaults_are_the_papers():
    config = load_config()
    assert (config.selection.radius, config.selection.min_energy_reco) == (5, 300)
    assert config.sky.source_spectrum.energy_max == pytest.approx(1e8)
    table_1 = "luminosity", "index", "diffuse_flux", "diffuse_index", "atmospheric_flux"
    priors = [(prior.centre, prior.width) for name, prior in config.priors if name in table_1]
    assert priors == [(8e43, 4), (2, 0.25), (5.4e-8, 0.3), (2.5, 0.04), (3e-5, 0.08)]


@pytest.mark.parametrize("name", ["config.yaml", "smoke.yaml"])
def test_resolved_config_reads_back_through_json_and_yaml(name):
    changes = {"livetime": "100 d", "seasons": "IC86_II", "selection": {"radius": "0.1 rad"}}
    for config in (load_config(PROJECT / "config" / name, **extra) for extra in ({}, changes)):
        assert resolve_config(json.loads(json.dumps(config.resolved()))) == config
        assert changed(yaml.safe_dump(config.resolved())) == config


def test_units_convert():
    config = changed(
        """
        livetime: 730.5 d
        selection: {radius: 90 arcmin, min_energy_reco: 1TeV}
        priors: {luminosity: {centre: 1e37 W}, atmospheric_flux: {centre: 0.3 / (m2 s)}}
        calibration: {positions: [{dec: 30°, redshift: 1e-2}]}
        """
    )
    assert config.livetime == pytest.approx(2)
    assert (config.selection.radius, config.selection.min_energy_reco) == pytest.approx((1.5, 1e3))
    assert config.priors.luminosity.centre == pytest.approx(1e44)
    assert config.priors.atmospheric_flux.centre == pytest.approx(3e-5)
    assert [(p.dec, p.redshift) for p in config.calibration.positions] == [(30, 0.01)]


def test_keywords_change_the_file_which_changes_the_defaults(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes("\ufeffseed: 1\r\nselection:\r\n  radius: 3 deg\r\n".encode())
    config = load_config(path, seed=2, selection={"min_energy_reco": "1 TeV"})
    assert (config.seed, config.selection.radius, config.batch_size) == (
        2,
        3,
        load_config().batch_size,
    )


@pytest.mark.parametrize(
    ("text", "key", "mend"),
    [
        ("detecter: builtin", "detecter", "did you mean detector?"),
        ("selection: {Radius: 3 deg}", "selection.Radius", "did you mean radius?"),
        ("selection: {zzz: 1}", "selection.zzz", "radius, min_energy_reco"),
        ("selection: {radius: 5}", "selection.radius", "'1 deg'"),
        ("selection: {radius: 5 GeV}", "selection.radius", "converts to deg"),
        ("selection: {radius: nan deg}", "selection.radius", "finite"),
        ("selection: {radius: 1 rad}", "selection.radius", "at most 30 deg"),
        ("selection: 5 deg", "selection", "keys of its own"),
        ("detector: /no/such.zip", "detector", "give a path that exists"),
        ("atmosphere: /no/such.nc", "atmosphere", "give a path that exists"),
        ("name: ../up", "name", "only letters"),
        ("seed: yes", "seed", "give a number"),
        ("seed: -1", "seed", "greater than or equal to 0"),
        ("simulator: exact", "simulator", "'matched' or 'detector'"),
        ("seasons: [IC40, IC40]", "seasons", "each entry once"),
        ("livetime: 10", "livetime", "'1 yr'"),
        ("priors: {index: {min: 5}}", "priors.index", "min must lie below max"),
        ("priors: {luminosity: {distribution: loguniform}}", "priors.luminosity", "min above 0"),
        ("sky: {source_spectrum: {energy_max: 10 GeV}}", "sky.source_spectrum", "below energy_max"),
        ("calibration: {target_rates: 0.01}", "calibration.target_rates", "square brackets"),
        ("calibration: {target_rates: [5]}", "calibration.target_rates[0]", "less than 1"),
        ("calibration: {positions: []}", "calibration.positions", "at least one"),
        ("calibration: {positions: [{dec: 0 deg}]}", "calibration.positions[0].redshift", "add it"),
        (
            "calibration: {positions: [{dec: -6 deg, redshift: 1}]}",
            "calibration.positions[0].dec",
            "north of -5 deg",
        ),
        (
            "calibration: {positions: [{dec: 0 deg, redshfit: 1}]}",
            "calibration.positions[0].redshfit",
            "did you mean redshift?",
        ),
    ],
)
def test_mistake_gives_one_line_with_key_and_mend(text, key, mend):
    with pytest.raises(InputError) as caught:
        changed(text)
    (line,) = str(caught.value).splitlines()
    assert line.startswith((f"Config key {key} ", f"Config key {key}:"))
    assert mend in line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "can't be read"),
        (b"a: [1\nb: 2", "line 2"),
        (b"- 1", "key: value"),
        (b"a: \xe9", "YAML"),
    ],
)
def test_bad_file_gives_one_line(tmp_path, content, cause):
    if content:
        (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(InputError, match=rf"\A.*mine\.yaml.*{cause}.*\Z"):
        load_config(tmp_path / "mine.yaml")
