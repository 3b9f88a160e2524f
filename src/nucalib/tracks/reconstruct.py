"""One event's fits and its probability of being signal, as a row of the summary."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

from nucalib.arrays import FloatArray
from nucalib.config.tracks import TracksConfig
from nucalib.tracks.coincidence import Share, two_muons
from nucalib.tracks.hits import Event
from nucalib.tracks.integral import integrate
from nucalib.tracks.likelihood import ANYWHERE, DOWN, UP
from nucalib.tracks.line import PARAMETERS, track_in
from nucalib.tracks.model import SINGLE, build_model
from nucalib.tracks.modules import Modules, lit_modules
from nucalib.tracks.prior import configured_prior
from nucalib.tracks.quality import angular_error, direct_hits, laplace_integral, layout
from nucalib.tracks.search import LAYER, VALUE, fit

OK = "ok"
TOO_FEW = "too few modules: direction and p_signal undetermined"
NO_TRACK = "no track explains enough modules: direction undetermined"
ONE_LINE = "one slanted row of modules: direction undetermined"
ONE_STRING = "one string: azimuth undetermined"
TWO_STRINGS = "modules in one vertical plane: azimuth has a mirror image"

_STATUS = {
    "volume": OK,
    "plane": TWO_STRINGS,
    "string": ONE_STRING,
    "row": ONE_LINE,
    "none": NO_TRACK,
}
_NEGLIGIBLE = 12.0  # a term this far below the rest, in its logarithm, is not integrated


@dataclass(kw_only=True)
class ReconstructedTrack:
    """docs/tracks.md describes each field. What could not be determined is NaN."""

    event: str
    zenith_deg: float = math.nan
    azimuth_deg: float = math.nan
    p_signal: float = math.nan
    status: str = TOO_FEW
    sigma_deg: float = math.nan
    log_odds: float = math.nan
    log_odds_error: float = math.nan
    odds_from: str = ""
    log_peak_ratio: float = math.nan
    hypothesis: str = ""
    x_m: float = math.nan
    y_m: float = math.nan
    z_m: float = math.nan
    t_ns: float = math.nan
    ml_zenith_deg: float = math.nan
    ml_azimuth_deg: float = math.nan
    ml_sigma_deg: float = math.nan
    ml_log_likelihood: float = math.nan
    ml_direct_modules: float = math.nan
    ml_direct_length_m: float = math.nan
    n_modules: int
    # The best upgoing, downgoing and maximum-likelihood tracks, in the detector's coordinates.
    tracks: dict[str, FloatArray] = field(default_factory=dict)

    def row(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tracks"}


@dataclass(frozen=True)
class _Fit:
    modules: Modules
    side: int
    maxima: FloatArray

    @property
    def track(self) -> FloatArray:
        return np.append(self.maxima[0, :3], self.maxima[0, 3:7] + self.modules.origin)


class Reconstructor:
    """Holds the tables of one medium and one prior. Threads may share it."""

    def __init__(self, settings: TracksConfig, medium: str) -> None:
        self.settings, self.medium = settings, settings.medium(medium)
        self.prior = configured_prior(settings.prior)
        self.model = build_model(settings, self.medium, self.prior)

    def reconstruct(
        self,
        event: Event,
        stream: Callable[[str], np.random.Generator] | None = None,
        *,
        survivors_only: bool = False,
    ) -> ReconstructedTrack:
        """Fit an event and, given the generator for each event's name, integrate it.

        Without `stream`, or with `survivors_only` for an event that the Bayesian fit rejects,
        the odds are Laplace's approximation.
        """
        if event.time.size == 0:
            return ReconstructedTrack(event=event.name, n_modules=0)
        modules = lit_modules(event, self.medium)
        model, hits = self.model, modules.hits
        result = ReconstructedTrack(event=event.name, n_modules=modules.count)
        if modules.count < PARAMETERS:
            return result
        up, down, plain = fit(model, hits)
        signal = laplace_integral(model, hits, UP, up)
        background = laplace_integral(model, hits, DOWN, down)
        result.log_peak_ratio = up[0, VALUE] - down[0, VALUE]

        def survives() -> bool:
            best = max(result.log_peak_ratio, signal - background)
            return best > self.settings.survivor_log_ratio

        integrate_all = stream is not None and not survivors_only
        background_modules, background_maxima, pair = modules, down, []
        if self.medium.second_muon_flux > 0 and (integrate_all or survives()):
            pair = two_muons(model, modules, down)
        if pair:
            # The fit maximises over the brighter muon, with the other integrated out.
            other = self._log_second_muon_flux + pair[1].log_integral
            background = np.logaddexp(background, pair[0].log_integral + other)
            if pair[0].maxima[0, VALUE] + other > down[0, VALUE]:
                background_modules, background_maxima = pair[0].modules, pair[0].maxima
                result.log_peak_ratio = up[0, VALUE] - pair[0].maxima[0, VALUE] - other

        result.log_odds, result.odds_from = signal - background, "laplace"
        if stream is not None and (integrate_all or survives()):
            effort = _effort(result.log_odds, modules.count)
            odds, error = self._log_odds(hits, up, down, pair, effort, stream(event.name))
            if math.isfinite(error):
                result.log_odds, result.log_odds_error, result.odds_from = odds, error, "integral"
        result.p_signal = float(expit(result.log_odds))

        fits = {
            "up": _Fit(modules, UP, up),
            "down": _Fit(background_modules, DOWN, background_maxima),
            "ml": _Fit(modules, ANYWHERE, plain),
        }
        self._describe(result, fits)
        return result

    @property
    def _log_second_muon_flux(self) -> float:
        return math.log(self.medium.second_muon_flux * 1e-9)

    def _log_odds(
        self,
        hits: FloatArray,
        up: FloatArray,
        down: FloatArray,
        pair: list[Share],
        effort: float,
        rng: np.random.Generator,
    ) -> tuple[float, float]:
        """ln(P_s / P_b), equation 21 of the paper, and its standard error."""
        signal, signal_error = integrate(self.model, hits, UP, up, effort, rng)
        background, error = integrate(self.model, hits, DOWN, down, effort, rng)
        rough = sum(share.log_integral for share in pair)
        if pair and rough + self._log_second_muon_flux > background - _NEGLIGIBLE:
            (first, first_error), (second, second_error) = (
                integrate(self.model, share.modules.hits, DOWN, share.maxima, effort, rng)
                for share in pair
            )
            both = first + second + self._log_second_muon_flux
            part = float(expit(both - background))
            error = math.hypot((1 - part) * error, part * first_error, part * second_error)
            background = np.logaddexp(background, both)
        return signal - background, math.hypot(signal_error, error)

    def _describe(self, result: ReconstructedTrack, fits: dict[str, _Fit]) -> None:
        """Fill in the directions, as far as the modules that they rest on determine them."""
        best, plain = fits["up" if result.log_peak_ratio > 0 else "down"], fits["ml"]
        result.hypothesis = "single" if best.maxima[0, LAYER] == SINGLE else "bundle"
        if best.modules is not plain.modules:
            result.hypothesis = "coincident"
        result.status, result.zenith_deg, result.azimuth_deg, result.sigma_deg = self._direction(
            best
        )
        _, result.ml_zenith_deg, result.ml_azimuth_deg, result.ml_sigma_deg = self._direction(plain)
        result.ml_log_likelihood = plain.maxima[0, VALUE]
        result.ml_direct_modules, result.ml_direct_length_m = direct_hits(
            self.model, plain.modules.hits, track_in(plain.maxima[0])
        )
        result.tracks = {name: found.track for name, found in fits.items()}
        if not math.isnan(result.azimuth_deg):
            result.x_m, result.y_m, result.z_m, result.t_ns = best.track[3:]

    def _direction(self, found: _Fit) -> tuple[str, float, float, float]:
        """Status, zenith, azimuth and angular error."""
        status = _STATUS[layout(self.model, found.modules.hits, found.maxima[0])]
        if status in (NO_TRACK, ONE_LINE):
            return status, math.nan, math.nan, math.nan
        zenith, azimuth = origin_angles(found.track)
        if status == ONE_STRING:
            return status, zenith, math.nan, math.nan
        sigma = angular_error(self.model, found.modules.hits, found.side, found.maxima)
        return status, zenith, azimuth, math.degrees(sigma)


def _effort(rough_log_odds: float, modules: int) -> float:
    """Odds beyond doubt need little precision. Small events have the most tangled posteriors."""
    return min(max(32 / modules, 0.5), 2.5) if abs(rough_log_odds) < 30 else 0.05


def origin_angles(direction: FloatArray) -> tuple[float, float]:
    """Zenith and azimuth, in degrees, of where a track came from. Azimuth runs from x to y."""
    ux, uy, uz = direction[:3]
    zenith = math.atan2(math.hypot(ux, uy), -uz)
    return math.degrees(zenith), math.degrees(math.atan2(-uy, -ux)) % 360


def angle_between(direction: FloatArray, other: FloatArray) -> float:
    """In degrees, for directions of any length."""
    one, two = direction[:3], other[:3]
    return math.degrees(math.atan2(np.linalg.norm(np.cross(one, two)), one @ two))
