"""A sky of backgrounds and a catalogue's sources, over any selection."""

import math
from collections.abc import Sequence

import numpy as np

from nucalib.arrays import FloatArray
from nucalib.detector import Selection
from nucalib.detector.likelihood.folding import sky_exposure
from nucalib.errors import InputError
from nucalib.simulate import SimulatedEvents, Simulator, stream
from nucalib.simulate.reconstruction import SimulatorKind
from nucalib.simulate.southern_filler import southern_filler
from nucalib.sky import Region
from nucalib.sky.catalogue import Entry
from nucalib.study.observatory import Observatory

MAX_EVENTS = 20_000_000


def sky_north_of(dec_deg: float, min_energy_reco: float) -> Selection:
    """Events north of a declination in degrees, with Ê of at least so many GeV."""
    return Selection(Region.north_of(math.radians(dec_deg)), math.log10(min_energy_reco))


def simulate_sky(
    observatory: Observatory,
    selection: Selection,
    entries: Sequence[Entry],
    kind: SimulatorKind,
    seed: int,
    *labels: str | int,
    stated_counts: bool = True,
    filler: int = 0,
) -> SimulatedEvents:
    """The selected events, by season and time. A source's `component` is its place in `entries`.

    With `stated_counts`, a source whose entry has `events` gives just that many selected events.
    Any other gives a Poisson number, from its luminosity. `labels` name the sky, as in `stream`.
    The background has a stream of its own, so other sources leave it as it is. `filler` is
    the count of `southern_filler`, for a sky that other tools will read.
    """
    counts = [entry.events if stated_counts else None for entry in entries]
    fluxes = [
        _cell_flux(observatory, selection, *pair) for pair in zip(entries, counts, strict=True)
    ]
    _check_size(observatory, selection, entries, counts, fluxes)
    simulator = Simulator(observatory.detector, selection, kind, observatory.sky)
    parts = [simulator.background(stream(seed, *labels, "background"), observatory.backgrounds)]
    for number, (entry, count, flux) in enumerate(zip(entries, counts, fluxes, strict=True)):
        rng = stream(seed, *labels, "source", number)
        if count is None:
            parts.append(simulator.poisson_signal(rng, entry.source, flux, number))
        else:
            parts.append(simulator.fixed_signal(rng, entry.source, flux, count, number))
    if filler:
        rng = stream(seed, *labels, "filler")
        extra = southern_filler(rng, observatory.detector, observatory.sky, kind, filler)
        parts.append(extra[selection.passes(extra)])
    events = SimulatedEvents.concatenate(parts)
    by_time = np.argsort(events.mjd)
    return events[by_time[np.argsort(events.season[by_time], kind="stable")]]


def _cell_flux(
    observatory: Observatory, selection: Selection, entry: Entry, count: int | None
) -> FloatArray:
    """Particles /cm²/s in each cell of true energy; for a fixed count, only their shape."""
    sky, source, edges = observatory.sky, entry.source, observatory.detector.log_energy_edges
    if entry.index is None:
        raise InputError(
            f"{source.name} needs a spectral index to be simulated; add a column index."
        )
    if count is None:
        if entry.luminosity is None or source.redshift is None:
            raise InputError(
                f"{source.name} needs a luminosity and a redshift to be simulated, or else a "
                "number of events, with whole_sky.counts: stated."
            )
        return entry.luminosity * sky.source_cell_flux(source, edges, entry.index)
    if count and not selection.region.contains(np.array([source.ra]), np.array([source.dec]))[0]:
        raise InputError(
            f"{source.name} lies outside the simulated sky, so it can't give {count} events."
        )
    spectrum = sky.source_spectrum if source.redshift is None else sky.spectrum_at_earth(source)
    return spectrum.cell_fractions(edges, entry.index)


def _check_size(
    observatory: Observatory,
    selection: Selection,
    entries: Sequence[Entry],
    counts: Sequence[int | None],
    fluxes: Sequence[FloatArray],
) -> None:
    """Refuse a sky that would fill the memory. Events are drawn before the cut on Ê."""
    detector, sky, backgrounds = observatory.detector, observatory.sky, observatory.backgrounds
    edges, uncut = detector.log_energy_edges, Selection(selection.region)
    diffuse = backgrounds.diffuse_flux * sky.diffuse_cell_intensity(
        edges, backgrounds.diffuse_index
    )
    atmospheric = sky_exposure(detector, uncut, sky.atmospheric_cell_intensity(edges)).sum()
    total = sky_exposure(detector, uncut) @ diffuse + backgrounds.atmospheric_flux * atmospheric
    for entry, count, flux in zip(entries, counts, fluxes, strict=True):
        sin_dec = math.sin(entry.source.dec)
        exposure = sum(s.livetime * s.response.area.at(sin_dec) for s in detector.seasons)
        total += np.sum(exposure * flux) if count is None else count
    if total > MAX_EVENTS:
        raise InputError(
            f"This sky would hold {total:.2g} events, and the limit is {MAX_EVENTS:,}; shorten the "
            "livetime, or check the luminosities and redshifts."
        )
