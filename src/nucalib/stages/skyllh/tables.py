"""A sky as `nucalib simulate` writes it, fitted by both SkyLLH and this package."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nucalib.config import Config
from nucalib.detector.cleaning import read_clean_events
from nucalib.errors import InputError
from nucalib.frequentist import Sample
from nucalib.sky import Source
from nucalib.study.simulated_release import simulate_release
from nucalib.study.sources import listed_populations


def skyllh_comparison(config: Config) -> pd.DataFrame:
    """Return our TS, ns and γ, and SkyLLH's as `skyllh_*`, in a row for each position.

    The positions are the sources, and evenly spaced right ascensions at the config's declinations.
    """
    try:
        from nucalib.stages.skyllh.peer import skyllh_search
    except ModuleNotFoundError as error:
        raise InputError("This stage needs SkyLLH: pip install 'nucalib[skyllh]'.") from error
    settings, rows = config.llh.skyllh, []
    with TemporaryDirectory() as scratch:
        release = Path(scratch) / "sky"
        simulate_release(config, release)
        detector, events, _ = read_clean_events(release)
        sample = Sample.from_data(detector, events, "rayleigh")
        entries = listed_populations(config.population.sources)[config.whole_sky.population]
        circles = [(entry.source, [entry.source.ra], True) for entry in entries]
        around = np.linspace(0, 2 * np.pi, settings.positions, endpoint=False).tolist()
        for dec in settings.declinations:
            circles.append((Source(f"δ = {dec:g}°", 0.0, math.radians(dec)), around, False))
        for source, ras, is_source in circles:
            ours = sample.search(source)
            peer = skyllh_search(release, detector.season_names, source, config.seed % 2**32)
            for ra in ras:
                place = {"ra_deg": math.degrees(ra), "dec_deg": math.degrees(source.dec)}
                theirs = {f"skyllh_{name}": value for name, value in vars(peer.fit(ra)).items()}
                fit = vars(ours.at_ra(ra).observed().best)
                rows.append({"name": source.name, "is_source": is_source} | place | fit | theirs)
    if not rows:
        raise InputError("There is nothing to compare: name sources, or llh.skyllh.declinations.")
    return pd.DataFrame(rows)
