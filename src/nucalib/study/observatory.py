"""The detector, sky and selection that a config describes."""

import math
from dataclasses import dataclass
from pathlib import Path

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.configured import configured_sky, true_backgrounds
from nucalib.analysis.methods.calibration_query import CalibrationQuery
from nucalib.analysis.sample import Sample
from nucalib.config import Config
from nucalib.config.fields import BUILTIN
from nucalib.detector import Detector, Events, read_detector
from nucalib.detector.builtin import builtin_detector
from nucalib.detector.cleaning import EventCounts, read_clean_events
from nucalib.detector.formats.storage import load_detector, load_events, save_detector
from nucalib.detector.seasons import SECONDS_PER_YEAR
from nucalib.detector.systematic import widened_detector, widened_events
from nucalib.simulate.real_sky import RealSky
from nucalib.sky import Backgrounds, SkyModel


@dataclass(frozen=True, eq=False)
class Observatory:
    """What every simulation and fit of a study shares. `backgrounds` are the true values.

    There is a `real_sky` if the config takes its background from data.
    """

    detector: Detector
    sky: SkyModel
    backgrounds: Backgrounds
    real_sky: RealSky | None = None


def configured_detector(config: Config) -> Detector:
    builtin = config.detector == BUILTIN
    detector = builtin_detector() if builtin else read_detector(Path(config.detector))
    if config.seasons is not None:
        detector = detector.only(config.seasons)
    return widened_detector(
        with_livetime(config, detector), math.radians(config.ang_err_systematic)
    )


def with_livetime(config: Config, detector: Detector) -> Detector:
    """The detector with the config's livetime, if that states one."""
    if config.livetime is None or math.isclose(
        detector.livetime, config.livetime * SECONDS_PER_YEAR
    ):
        return detector
    return detector.with_livetime(config.livetime * SECONDS_PER_YEAR)


def configured_data(config: Config) -> tuple[Detector, Events, EventCounts]:
    """A release's seasons that have events, and those events."""
    detector, events, counts = read_clean_events(Path(config.detector), config.seasons)
    systematic = math.radians(config.ang_err_systematic)
    return widened_detector(detector, systematic), widened_events(events, systematic), counts


def store_inputs(config: Config, path: Path) -> None:
    """Write all that the workflow's jobs need of a release, so that they need no cache."""
    if config.analysis is not None:
        sample = Sample.read(CalibrationQuery.of_study(config.resolved()), config)
        save_detector(sample.seasons, path, sample.real_sky.events)
    elif config.background == "data":
        detector, events, _ = configured_data(config)
        save_detector(detector, path, events)
    else:
        save_detector(configured_detector(config), path)


def stored_analysis(config: Config, path: Path) -> Analysis:
    """Return the `analysis` of a config, with the events that `store_inputs` wrote."""
    query = CalibrationQuery.of_study(config.resolved())
    sample = Sample.of(load_detector(path), load_events(path), query.time)
    analysis = Analysis.of(sample, query.sources(), config, query.joint)
    analysis.require_fittable()
    return analysis


def stored_observatory(config: Config, path: Path) -> Observatory:
    events = load_events(path) if config.background == "data" else None
    return configured_observatory(config, with_livetime(config, load_detector(path)), events)


def configured_observatory(
    config: Config, detector: Detector | None = None, events: Events | None = None
) -> Observatory:
    """`detector` and `events` stand in for those that the config names."""
    if detector is None and config.background == "data":
        detector, events, _ = configured_data(config)
    detector = detector or configured_detector(config)
    sky = configured_sky(config, detector.site)
    real_sky = None if events is None else RealSky.of(detector, events)
    return Observatory(detector, sky, true_backgrounds(config, sky), real_sky)
