"""The methods that fit every replicate. A new one is a file of its own and a line here.

A method is made once for a scenario, and then turns each replicate into columns of its row, which
get the method's name as a prefix. They include `statistic`, which is greater for a clearer source,
and `converged`.
"""

from collections.abc import Callable
from pathlib import Path

from nucalib.study.methods.bayes import bayes_method
from nucalib.study.methods.llh import llh_method
from nucalib.study.methods.other_models import flat_method, paper_method
from nucalib.study.methods.quadrature import quadrature_method
from nucalib.study.skies import Replicate, Skies

type Method = Callable[[Replicate], dict[str, float]]


def study_methods(skies: Skies, executable: Path) -> dict[str, Method]:
    engine = quadrature_method if skies.scenario.engine == "quadrature" else bayes_method
    methods = {"bayes": engine(skies, executable)}
    if skies.scenario.variant is None:  # variants probe the Bayesian fit alone
        if skies.config.likelihood != "rayleigh":
            methods["paper"] = paper_method(skies, executable)
        methods |= {"flat": flat_method(skies, executable), "llh": llh_method(skies)}
    return methods
