"""What an event display shows, as one table."""

import numpy as np
import pandas as pd

from nucalib.config.tracks import Medium
from nucalib.tracks.hits import Event
from nucalib.tracks.line import Track
from nucalib.tracks.model import ROW_PHOTONS
from nucalib.tracks.modules import lit_modules
from nucalib.tracks.reconstruct import ReconstructedTrack

_POINT = ["x_m", "y_m", "z_m", "t_ns"]


def display_table(
    event: Event, result: ReconstructedTrack, medium: Medium, truth: Track | None = None
) -> pd.DataFrame:
    """A row a module (`part` is triggered or untriggered) and a track (up, down, ml or true).

    An event whose direction is undetermined shows no fit.
    """
    modules = lit_modules(event, medium)
    hits = modules.hits[: modules.count]
    table = pd.DataFrame(hits[:, :4] + modules.origin, columns=_POINT)
    table["part"] = np.where(hits[:, 4] > 0, "triggered", "untriggered")
    table["photons"] = ROW_PHOTONS[hits[:, 4].astype(int)]
    tracks = {} if np.isnan(result.azimuth_deg) else dict(result.tracks)
    if truth is not None:
        tracks["true"] = np.array(truth)
    lines = pd.DataFrame(
        np.reshape(list(tracks.values()), (-1, 7)), columns=["ux", "uy", "uz", *_POINT]
    )
    both = pd.concat([table, lines.assign(part=list(tracks))], ignore_index=True)
    return both.assign(event=event.name, log_odds=result.log_odds)
