"""A source's posterior given all other parameters, by nested Simpson rules on the exact rates."""

import numpy as np
from scipy.integrate import simpson


def log_integral(log_function, low, high):
    """Narrows the range until 81 points resolve everything within e⁻¹⁸ of the peak."""
    if low >= high:
        return -np.inf
    while True:
        x = np.linspace(low, high, 81)
        values = log_function(x)
        if (peak := values.max()) == -np.inf:
            return peak
        first, last = np.flatnonzero(values > peak - 18)[[0, -1]]
        if last - first > 40 or high - low < 1e-9:
            return peak + np.log(simpson(np.exp(values - peak), x=x))
        low, high = x[max(first - 1, 0)], x[min(last + 1, 80)]


class BruteForce:
    def __init__(self, model, mixture, theta, source=0):
        self.model, self.theta, self.source = model, theta, model.components[source]
        self.own = [n for n, c in enumerate(model.components) if c.norm == self.source.norm]
        others = [n for n in range(len(model.components)) if n not in self.own]
        self.mixture = mixture.only(self.own)
        self.rest = mixture.only(others).rates(theta[None])[:, 0]

    def log_odds(self):
        prior = self.model.priors[self.source.shape[0]]
        above, below = (
            log_integral(lambda x, side=side: self.log_marginal(x, side), prior.low, prior.high)
            for side in (True, False)
        )
        return above - below

    def log_marginal(self, indices, above):
        """The density of γ on one side of n̄ = 1."""
        return np.array([self._over_luminosity(index, above) for index in indices])

    def _over_luminosity(self, index, above):
        norm, prior = self.source.norm, self.model.priors[self.source.norm]
        unit = self.theta[None].copy()
        unit[0, [norm, *self.source.shape]] = 0, index
        ratio = self.mixture.rates(unit)[:, 0] / self.rest
        count = np.exp(self.mixture.log_counts(unit)).sum()
        ratio = ratio[ratio > 1e-9 * count]

        def log_posterior(log_luminosity):
            theta = np.repeat(unit, log_luminosity.size, axis=0)
            theta[:, norm] = log_luminosity
            events = np.log1p(np.exp(log_luminosity)[:, None] * ratio).sum(axis=1)
            return events - np.exp(log_luminosity) * count + self.model.log_prior(theta)

        one_event = -self.source.log_count(unit)[0]
        if above:
            return log_integral(log_posterior, max(one_event, prior.low), prior.high)
        return log_integral(log_posterior, prior.low, min(one_event, prior.high))
