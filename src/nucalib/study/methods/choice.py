"""The methods that fit every replicate. A new one is a file of its own and a line here.

A method turns a replicate into columns of its row, which get the method's name as a prefix. They
include `statistic`, which is greater for a clearer source, and `converged`.
"""

from collections.abc import Callable
from pathlib import Path

from nucalib.analysis.methods.bayes.fits import bayes_factor
from nucalib.analysis.methods.own.loading import load_method
from nucalib.config.analysis import method_parts
from nucalib.study.methods.bayes import bayes_method
from nucalib.study.methods.llh import llh_method
from nucalib.study.methods.other_models import flat_method, paper_method
from nucalib.study.methods.own import own_method
from nucalib.study.methods.quadrature import quadrature_method
from nucalib.study.replicates import Replicate
from nucalib.study.scrambled_skies import ScrambledSkies
from nucalib.study.skies import Skies

type Method = Callable[[Replicate], dict[str, float]]


def study_methods(skies: Skies, executable: Path | None) -> dict[str, Method]:
    """Return the methods of these skies by name: a user's one, or else all of ours."""
    scenario, analysis, config = skies.scenario, skies.analysis, skies.analysis.config
    if scenario.method is not None:
        stated = next(one for one in config.methods if method_parts(one)[1] == scenario.method)
        own, is_tail = load_method(stated), scenario.kind == "tail"
        # A tail takes many thousand fits, which is too many for a sampler.
        return {} if is_tail and own.is_sampled else {own.name: own_method(own)}
    is_lone = len(analysis.sources) == 1 and not analysis.pooling
    methods = {"bayes": bayes_method(executable)}
    if is_lone and scenario.engine == "quadrature":
        methods["bayes"] = quadrature_method(None if config.analysis else executable)
    if config.analysis:
        if analysis.pooling and scenario.kind == "tail":
            del methods["bayes"]
        if isinstance(skies, ScrambledSkies):
            methods["bayes_factor"] = _bayes_factor_method
    elif scenario.variant is not None:  # variants probe the Bayesian fit alone
        return methods
    else:
        if config.likelihood != "rayleigh":
            methods["paper"] = paper_method(analysis, executable)
        methods["flat"] = flat_method(analysis, executable)
    return methods | {"llh": llh_method()}


def _bayes_factor_method(replicate: Replicate) -> dict[str, float]:
    return {"statistic": bayes_factor(replicate.alone[1]).observed(), "converged": True}
