"""The likelihood ratio of just the events that the Bayesian fit takes, for a like comparison."""

from dataclasses import dataclass
from functools import cached_property

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.configured import true_backgrounds
from nucalib.detector import Events
from nucalib.frequentist import (
    LikelihoodRatio,
    likelihood_ratio,
    model_background,
    signal_model,
    spectrum_family,
)
from nucalib.frequentist.background import Background
from nucalib.frequentist.signal import SignalModel


@dataclass(frozen=True, eq=False)
class RegionRatio:
    """Fits an analysis's sources, several as a stack of equal fluxes, to its selected events.

    The index has the range of its prior, or that prior's fixed value.
    """

    analysis: Analysis

    def __call__(self, events: Events, measured: Background | None = None) -> LikelihoodRatio:
        """Return the ratio over a `measured` background, or else over the true modelled one."""
        return likelihood_ratio(self._signal, measured or self._modelled, events)

    @cached_property
    def _signal(self) -> SignalModel:
        analysis, model = self.analysis, self.analysis.model
        prior = analysis.priors_of(analysis.source).index
        indices = (prior.centre,) * 2 if prior.distribution == "fixed" else (prior.min, prior.max)
        spectrum = model.sky.spectrum_at_earth(analysis.source)
        spectra = spectrum_family(model.detector.log_energy_edges, indices, spectrum)
        return signal_model(model.likelihood, model.selection, spectra, model.sources)

    @cached_property
    def _modelled(self) -> Background:
        model = self.analysis.model
        truth = true_backgrounds(self.analysis.config, model.sky)
        return model_background(model.likelihood, model.selection, model.sky, truth)
