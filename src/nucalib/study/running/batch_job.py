"""The rows of one batch, whatever its scenario."""

from pathlib import Path

import pandas as pd

from nucalib.analysis.methods.bayes.fits import WHOLE_LIST
from nucalib.config import Config
from nucalib.study.batches import run_batch
from nucalib.study.joint.skies import run_joint_batch
from nucalib.study.methods.choice import study_methods
from nucalib.study.observatory import stored_analysis, stored_observatory
from nucalib.study.scenarios import Scenario
from nucalib.study.scrambled_skies import analysis_skies
from nucalib.study.skies import scenario_skies
from nucalib.study.sources import read_populations
from nucalib.study.tails import TAIL_COLUMNS, tail_rows


def batch_rows(
    config: Config,
    scenario: Scenario,
    numbers: range,
    detector: Path,
    program: Path | None = None,
    sources: Path | None = None,
) -> pd.DataFrame:
    """Return the rows of these replicates, from the files that the workflow has prepared."""
    if scenario.case:
        assert program and sources
        config = config.for_paper()
        observatory, populations = stored_observatory(config, detector), read_populations(sources)
        return run_joint_batch(config, observatory, populations, scenario, numbers, program)
    if config.analysis is None:
        skies = scenario_skies(config, stored_observatory(config, detector), scenario)
        return run_batch(skies, study_methods(skies, program), numbers)
    analysis, parts = stored_analysis(config, detector), []
    names = [*(source.name for source in analysis.sources), WHOLE_LIST]
    for skies in analysis_skies(analysis, scenario):
        methods = study_methods(skies, program)
        if scenario.kind != "tail":
            parts.append(run_batch(skies, methods, numbers))
            continue
        for place in skies.places:
            name = WHOLE_LIST if place is None else skies.analysis.sources[place].name
            if (
                names.index(name) in numbers
                and (size := config.analysis.tail_replicates)
                and methods
            ):
                parts.append(tail_rows(skies, place, methods, size).assign(name=name))
    if not parts:
        return pd.DataFrame(columns=[*TAIL_COLUMNS, "name"], dtype=float)
    return pd.concat(parts, ignore_index=True)
