"""The hierarchical Bayesian fit of Capel et al. (2024), made fast. docs/method.md explains it."""

from nucalib.bayes.building import build_model
from nucalib.bayes.fitting import Fit, fit
from nucalib.bayes.model import Model
from nucalib.bayes.priors import Prior, Priors

__all__ = ["Fit", "Model", "Prior", "Priors", "build_model", "fit"]
