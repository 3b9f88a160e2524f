"""The real SkyLLH, run as a peer on local files. It is optional: import this module late."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skyllh.analyses.i3.publicdata_ps.time_integrated_ps import create_analysis
from skyllh.core.config import Config as SkyllhConfig
from skyllh.core.random import RandomStateService
from skyllh.core.source_model import PointLikeSource
from skyllh.datasets.i3.PublicData_10y_ps import create_dataset_collection

from nucalib.errors import InputError
from nucalib.frequentist.likelihood import SteadyFit
from nucalib.sky import Source

_POOLED = [f"IC86_{number}" for number in ("II", "III", "IV", "V", "VI", "VII")]


@dataclass(frozen=True, eq=False)
class SkyllhSearch:
    """SkyLLH's public-data analysis at one declination."""

    analysis: Any
    source: Source
    random: Any

    def fit(self, ra: float) -> SteadyFit:
        """Return SkyLLH's fit of the observed events at this right ascension, in radians.

        The declination is fixed, since SkyLLH keeps its energy density when a source moves.
        """
        self.analysis.change_source(_point_source(replace(self.source, ra=ra)))
        ts, parameters, _ = self.analysis.unblind(self.random)
        return SteadyFit(float(ts), float(parameters["ns"]), float(parameters["gamma"]))

    def trial(self, mean_signal: float = 0.0) -> SteadyFit:
        """Return SkyLLH's fit of one scramble with this mean number of injected events."""
        (row,) = self.analysis.do_trial(self.random, mean_n_sig=mean_signal)
        return SteadyFit(float(row["ts"]), float(row["ns"]), float(row["gamma"]))


def skyllh_datasets(folder: Path, seasons: Sequence[str]) -> tuple[Any, list[Any]]:
    """Return SkyLLH's config, with downloads off, and its data sets for these seasons.

    `folder` has the layout of the 10-year release. IC86_II to VII are pooled if all are named.
    """
    settings = SkyllhConfig()
    settings["repository"]["download_from_origin"] = False
    folder = folder.resolve()
    known = create_dataset_collection(settings, str(folder.parent), folder.name)
    if unknown := set(seasons) - set(known.dataset_names):
        raise InputError(f"SkyLLH knows no season {min(unknown)} of the 10-year release.")
    if set(_POOLED) <= set(seasons):
        seasons = [*(name for name in seasons if name not in _POOLED), "IC86_II-VII"]
    return settings, [known[name] for name in seasons]


def skyllh_search(
    folder: Path, seasons: Sequence[str], source: Source, seed: int = 0, *, injects: bool = False
) -> SkyllhSearch:
    """Return SkyLLH's time-integrated analysis of a source; `injects` allows signal trials."""
    settings, datasets = skyllh_datasets(folder, seasons)
    analysis = create_analysis(
        cfg=settings,
        datasets=datasets,
        source=_point_source(source),
        construct_sig_generator=injects,
    )
    return SkyllhSearch(analysis, source, RandomStateService(seed))


def _point_source(source: Source) -> Any:
    return PointLikeSource(ra=source.ra, dec=source.dec)
