"""What the spectra declare, against the config, the Stan programs and their own fields."""

import pickle
import re
import subprocess
import sys
from dataclasses import fields, replace

import pytest

from nucalib.bayes.priors import Warp
from nucalib.config import load_config
from nucalib.io.files import PROJECT
from nucalib.sky.spectra import SPECTRA, TabulatedSpectrum
from nucalib.sky.spectra.parameter import INDEX, distinct


def stan_constants(part):
    text = (PROJECT / "stan/parts" / part).read_text()
    return {name: int(n) for name, n in re.findall(r"int (\w+)\(\) { return (\d+); }", text)}


def test_stans_constants_are_pythons():
    places = {kind.name.upper(): place for place, kind in enumerate(SPECTRA, start=1)}
    assert stan_constants("spectra.stan") == places
    assert stan_constants("priors.stan") == {"WARP_EXP": Warp.EXP, "WARP_LOG": Warp.LOG}


@pytest.mark.parametrize("kind", [kind for kind in SPECTRA if kind is not TabulatedSpectrum])
def test_a_formula_starts_with_the_index_and_has_a_field_for_each_parameter(kind):
    defaults = {field.name: field.default for field in fields(kind)}
    assert kind.declared[0] is INDEX
    assert all(defaults[parameter.name] == parameter.default for parameter in kind.declared)


def test_two_parameters_cannot_share_a_name():
    with pytest.raises(ValueError, match="Two spectra declare index"):
        distinct([INDEX, replace(INDEX, default=3.0)])


def test_a_config_with_declared_priors_can_be_sent_to_another_process():
    config = load_config(priors={"cutoff_energy": {"max": "1 PeV"}})
    assert (config.priors.cutoff_energy.min, config.priors.cutoff_energy.max) == (1e3, 1e6)
    assert pickle.loads(pickle.dumps(config)) == config


def test_the_config_imports_nothing_slow():
    code = "import sys, nucalib.config; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"astropy", "numba", "pandas", "scipy", "xarray"} & set(modules)
