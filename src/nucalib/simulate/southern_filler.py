"""A few events for the southern sky, where real data hold muons and a simulation almost nothing.

A tool that takes its background from the events needs some at every declination; SkyLLH stops at
an empty band. These are no model of the muons, which are far more numerous.
"""

import numpy as np

from nucalib.detector import Detector
from nucalib.simulate.forward import SimulatedEvents
from nucalib.simulate.reconstruction import SimulatorKind, reconstruction
from nucalib.sky import SkyModel

FILLER = -3
NORTHERN_EDGE = np.radians(-10)


def southern_filler(
    rng: np.random.Generator, detector: Detector, sky: SkyModel, kind: SimulatorKind, count: int
) -> SimulatedEvents:
    """Return `count` isotropic southern events a season, with atmospheric neutrinos' energies.

    Declinations at which the detector has no area get none.
    """
    edges = detector.log_energy_edges
    atmosphere = sky.atmospheric_cell_intensity(edges)
    parts = []
    for number, season in enumerate(detector.seasons):
        sin_dec = rng.uniform(-1, np.sin(NORTHERN_EDGE), count)
        cumulative = np.cumsum(season.response.area.at(sin_dec) * atmosphere.at(sin_dec), axis=1)
        seen = cumulative[:, -1] > 0
        height = rng.random((count, 1)) * cumulative[:, -1:]
        dec, cell = np.arcsin(sin_dec[seen]), (cumulative <= height).sum(axis=1)[seen]
        drawing = reconstruction(kind, season.response)
        log_energy, _, ang_err = drawing.draw(rng, drawing.draw_bands(rng, dec), cell)
        events = SimulatedEvents(
            season=np.full(dec.size, number),
            mjd=season.uptime.draw(rng, dec.size),
            log_energy_reco=log_energy,
            ang_err=ang_err,
            ra=rng.uniform(0, 2 * np.pi, dec.size),
            dec=dec,
            component=np.full(dec.size, FILLER),
            log_energy_true=rng.uniform(edges[cell], edges[cell + 1]),
        )
        parts.append(events)
    return SimulatedEvents.concatenate(parts)
