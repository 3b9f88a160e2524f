"""Simulates the hits of muons that cross an array, with noise and a trigger.

Muons are straight and endless, and each photon has Pandel's delay. There are no showers.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from nucalib.arrays import BoolArray, FloatArray, IntArray
from nucalib.config.tracks import Medium
from nucalib.errors import InputError
from nucalib.tracks.hits import Event
from nucalib.tracks.light import delay_per_metre, pandel_rate
from nucalib.tracks.line import Track, distance_and_delay, draw_track, kernel, moved
from nucalib.tracks.prior import COSINES, ZenithPrior

KINDS = ("neutrino", "single", "bundle", "coincident")

_BRIGHTNESS_WIDTH = 0.6  # of ln(light yield), from muon to muon
_BUNDLE_MUONS, _BUNDLE_SPREAD, _SPREAD_WIDTH = 4, 8.0, 0.6  # mean; median in m; of its logarithm
_COINCIDENCE_WINDOW, _SECOND_MUON_MODULES = 3000.0, 4  # ± ns; the fewest that it lights
_READOUT_MARGIN, _NEIGHBOUR_WINDOW = 2000.0, 1000.0  # ns
_MAX_TRIES = 20_000

type Photons = tuple[IntArray, FloatArray]


@dataclass(frozen=True)
class Simulated:
    """`track` is the muon, the bundle's axis, or the first of two coincident muons.

    Zenith angles are drawn with extra ones near the horizon, where fakes come from. `weight`
    undoes that; it is relative to other events of the same kind.
    """

    event: Event
    track: Track
    weight: float


@dataclass(frozen=True)
class TrackSimulator:
    """A hit is triggered if a neighbour has one within 1 µs. `trigger_modules` make an event.

    Muons pass evenly wherever the array can see them or, if `central`, through its inner third.
    """

    positions: FloatArray
    medium: Medium
    prior: ZenithPrior
    trigger_modules: int
    central: bool = False

    def draw(self, kind: str, rng: np.random.Generator, name: str = "0") -> Simulated:
        """The next event of one of `KINDS` that sets off the trigger."""
        for _ in range(_MAX_TRIES):
            track, weight = self._track(kind == "neutrino", rng)
            lit = [self._light(muon, rng) for muon in self._muons(kind, track, rng)]
            if kind == "coincident" and lit[0][0].size:
                second, second_weight = self._second_muon(rng)
                lit, weight = [*lit, second], weight * second_weight
            if (event := self._recorded(lit, rng, name)) is not None:
                return Simulated(event, track, weight)
        raise InputError(
            f"None of {_MAX_TRIES:,} muons set off the trigger; lower trigger_modules, raise "
            "light_yield, or check that the array's positions are in metres."
        )

    @cached_property
    def _sphere(self) -> tuple[FloatArray, float]:
        """The centre and radius within which muons pass."""
        centre = self.positions.mean(axis=0)
        radius = np.linalg.norm(self.positions - centre, axis=1).max()
        return centre, float(
            radius / 3 if self.central else radius + 4 * self.medium.attenuation_length
        )

    @cached_property
    def _neighbour_distance(self) -> float:
        return 2.5 * float(np.median(KDTree(self.positions).query(self.positions, k=[2])[0]))

    @cached_property
    def _zeniths(self) -> dict[bool, tuple[FloatArray, FloatArray]]:
        """For upgoing and downgoing muons, each cosine bin's cumulative chance and weight."""
        tables = {}
        for upgoing, rate in ((True, self.prior.neutrinos), (False, self.prior.muons)):
            true = (rate[1:] + rate[:-1]) * ((COSINES[1:] + COSINES[:-1] < 0) == upgoing)
            if not true.any():
                raise InputError("The zenith prior holds no atmospheric muons to simulate.")
            flatter = true ** (1 if upgoing else 0.25)
            true, drawn = true / true.sum(), (true / true.sum() + flatter / flatter.sum()) / 2
            tables[upgoing] = drawn.cumsum(), true / drawn.clip(1e-300)
        return tables

    def _track(self, upgoing: bool, rng: np.random.Generator) -> tuple[Track, float]:
        cumulative, weights = self._zeniths[upgoing]
        i = np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right")
        centre, radius = self._sphere
        cos_zenith = rng.uniform(COSINES[i], COSINES[i + 1])
        turns = rng.random(), rng.random(), rng.random()
        return draw_track(cos_zenith, tuple(centre), radius, 0.0, turns), float(weights[i])

    def _muons(self, kind: str, axis: Track, rng: np.random.Generator) -> list[Track]:
        if kind != "bundle":
            return [axis]
        spread = _BUNDLE_SPREAD * rng.lognormal(0, _SPREAD_WIDTH)
        offsets = rng.normal(0, spread, (1 + rng.geometric(1 / (_BUNDLE_MUONS - 1)), 2))
        return [moved(axis, (0.0, 0.0, p, q, 0.0)) for p, q in offsets]

    def _second_muon(self, rng: np.random.Generator) -> tuple[Photons, float]:
        for _ in range(_MAX_TRIES):
            track, weight = self._track(False, rng)
            module, time = self._light(track, rng)
            if np.unique(module).size >= _SECOND_MUON_MODULES:
                return (module, time + rng.uniform(-1, 1) * _COINCIDENCE_WINDOW), weight
        raise InputError("The array is too sparse to see two muons at once; raise light_yield.")

    def _light(self, track: Track, rng: np.random.Generator) -> Photons:
        medium = self.medium
        reach = 10 * medium.attenuation_length
        near, distance, direct = _passage(self.positions, track, reach, delay_per_metre(medium))
        brightness = medium.light_yield * rng.lognormal(0, _BRIGHTNESS_WIDTH)
        mean = brightness * np.exp(-distance / medium.attenuation_length) / np.sqrt(1 + distance)
        lit = np.arange(near.size).repeat(rng.poisson(mean))
        delay = rng.gamma(distance[lit] / medium.scattering_length, 1 / pandel_rate(medium))
        return near[lit], direct[lit] + delay + rng.normal(0, medium.jitter_first_of_n, lit.size)

    def _recorded(self, lit: list[Photons], rng: np.random.Generator, name: str) -> Event | None:
        module, time = np.hstack([m for m, _ in lit]), np.hstack([t for _, t in lit])
        if module.size < self.trigger_modules // 2:
            return None
        start, stop = time.min() - _READOUT_MARGIN, time.max() + _READOUT_MARGIN
        noise = rng.poisson(self.medium.noise_rate * 1e-9 * (stop - start) * len(self.positions))
        module = np.append(module, rng.integers(len(self.positions), size=noise))
        time = np.append(time, rng.uniform(start, stop, noise))
        position = self.positions[module]
        triggered = _has_neighbour(module, position, time, self._neighbour_distance)
        if np.unique(module[triggered]).size < self.trigger_modules:
            return None
        return Event(name, module, position, time, np.ones(time.size), triggered)


@kernel
def _passage(
    positions: FloatArray, track: Track, reach: float, slowness: float
) -> tuple[IntArray, FloatArray, FloatArray]:
    """The modules within reach, their distances, and when direct light arrives at them."""
    size, count = positions.shape[0], 0
    near, distances, times = np.empty(size, np.intp), np.empty(size), np.empty(size)
    for i in range(size):
        x, y, z = positions[i, 0], positions[i, 1], positions[i, 2]
        distance, delay = distance_and_delay(track, x, y, z, 0.0, slowness)
        if distance < reach:
            near[count], distances[count], times[count] = i, distance, -delay
            count += 1
    return near[:count], distances[:count], times[:count]


@kernel
def _has_neighbour(
    module: IntArray, position: FloatArray, time: FloatArray, radius: float
) -> BoolArray:
    found = np.zeros(time.size, np.bool_)
    for i in range(time.size):
        for j in range(time.size):
            if module[i] != module[j] and abs(time[i] - time[j]) < _NEIGHBOUR_WINDOW:
                squares = 0.0
                for k in range(3):
                    squares += (position[i, k] - position[j, k]) ** 2
                if math.sqrt(squares) < radius:
                    found[i] = True
                    break
    return found
