"""The likelihood-ratio fit of each source of the paper's sky."""

from collections.abc import Sequence

import pandas as pd

from nucalib.analysis.methods.llh.region import RegionRatio
from nucalib.analysis.methods.llh.sources import contour_table
from nucalib.config import Config
from nucalib.detector import Events
from nucalib.frequentist import Profile
from nucalib.sky.catalogue import Entry
from nucalib.study.joint.models import expected_events, joint_analysis, joint_selection
from nucalib.study.observatory import Observatory

_FIT_COLUMNS = ["name", "ts", "ns", "gamma", "flux_1tev", "true_n", "true_gamma"]


def paper_fits(
    config: Config, observatory: Observatory, entries: Sequence[Entry], events: Events
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables of best fits and of contours, with each source fitted alone.

    The cut on Ê is that of the joint fits. `flux_1tev` is in /GeV/cm²/s.
    """
    rows, contours = [], []
    for entry in entries:
        name, selection = entry.source.name, joint_selection(config, [entry])
        analysis = joint_analysis(config, observatory, [entry], "independent")
        profile = Profile(RegionRatio(analysis)(events[selection.passes(events)]))
        fit, truth = profile.ratio.best, expected_events(config, observatory, selection, entry)
        flux = float(profile.ratio.signal.flux(fit.ns, fit.gamma))
        rows.append((name, fit.ts, fit.ns, fit.gamma, flux, truth, entry.index))
        contours.append(contour_table(profile).assign(name=name))
    regions = pd.concat(contours) if contours else pd.DataFrame(columns=["name"])
    return pd.DataFrame(rows, columns=_FIT_COLUMNS), regions
