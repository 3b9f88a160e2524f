"""The figures and tables of Capel et al. (2024), and their chapter of the report."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from nucalib.config import Config
from nucalib.detector import Events
from nucalib.plots.posterior.events import associations_figure, predictive_figure
from nucalib.plots.posterior.parameters import corner
from nucalib.plots.report import Chapter, Picture, Table, Text, saved_picture
from nucalib.plots.sky_map import sky_map
from nucalib.plots.style import inputs_note, save_figure
from nucalib.sky import Source
from nucalib.stages.paper import figures, findings
from nucalib.stages.paper import published as paper_values
from nucalib.stages.paper.graph import model_graph
from nucalib.stages.paper.table_figures import MOST_ROWS, table_3_cells, table_4_cells, table_figure
from nucalib.stages.paper.tables import has_paper_sources

_BRACKETS = "Values in square brackets are the paper's, for its own random sky."
# Which of these a run draws depends on its sources and ensembles.
_OPTIONAL = (
    *(f"paper_figure_{number}" for number in range(4, 10)),
    *("paper_table_3", "paper_table_4", "joint_stated", "joint_false_detections", "joint_total"),
)


@dataclass(frozen=True)
class FigureFolder:
    """The folder in which a chapter saves its figures, stamped with the study's config."""

    path: Path
    config: Config

    def picture(self, name: str, figure: Figure, caption: str, note: str | None = None) -> Picture:
        """Save a figure under `name`, and return it as an item of the chapter."""
        return saved_picture(figure, self.path / name, self.config, caption, note)

    def table(self, name: str, cells: pd.DataFrame, caption: str) -> Table:
        """Save a table as a figure, and return it as text for the page."""
        brackets = _BRACKETS if has_paper_sources(self.config) else ""
        note = f"{brackets} {inputs_note(self.config)}".strip()
        save_figure(table_figure(cells), self.path / name, self.config, note)
        if len(cells) > MOST_ROWS:
            caption += f" The figure of this table shows only {MOST_ROWS} rows."
        return Table.of(cells, f"{caption} {brackets}".strip())

    def remove_optional(self) -> None:
        """Delete the figures that not every run draws, so that none is left from an earlier run."""
        for name in _OPTIONAL:
            for suffix in (".png", ".pdf"):
                (self.path / name).with_suffix(suffix).unlink(missing_ok=True)


def paper_chapter(
    folder: FigureFolder,
    events: Events,
    tables: Mapping[str, pd.DataFrame],
    single: xr.DataTree,
    joint: Mapping[str, xr.DataTree],
) -> Chapter:
    """Return the chapter on one simulated sky, with figures and tables numbered as in the paper.

    `single` is the posterior of the first source alone, and `joint` holds each case's. A sky with
    no source gets only Figures 1 and 3.
    """
    config, sources = folder.config, tables["paper_table_3"]
    positions = [
        Source(row["name"], np.radians(row["ra_deg"]), np.radians(row["dec_deg"]))
        for row in sources.to_dict("records")
    ]
    count = f"{len(events):,} events with Ê ≥ {config.selection.min_energy_reco:g} GeV"
    if has_paper_sources(config):
        count += f"; the paper's has {paper_values.SKY_EVENTS:,}"
    chapter = Chapter(title="The results of Capel et al. (2024)", findings=[], body=[])
    chapter.body += [
        folder.picture(
            "paper_figure_1",
            model_graph(),
            "Figure 1. The likelihood of point sources. Open circles are parameters, and shaded "
            "ones are known. λ is the component that made an event, and E its true energy.",
            note="",
        ),
        folder.picture(
            "paper_figure_3", sky_map(events, positions), f"Figure 3. The sky has {count}."
        ),
    ]
    if sources.empty:
        chapter.findings.append("The simulated sky holds no source, so nothing was fitted.")
        return chapter
    alpha = config.calibration.alpha
    table_4, totals = tables["paper_table_4"], tables["paper_totals"]
    chapter.findings += [
        *findings.convergence_findings(single, joint),
        *findings.single_source_findings(single, sources.iloc[0], alpha),
        *findings.joint_findings(sources, table_4, totals, alpha),
    ]
    many = len(sources) > figures.MOST_SOURCES
    shown = f"the first {figures.MOST_SOURCES} sources" if many else "the sources"
    chapter.body += [
        folder.table(
            "paper_table_3",
            table_3_cells(config, sources),
            "Table 3. The sources, and the events in each one's region: expected from its L and "
            "γ, simulated from it, and of any origin. A stated count holds for the whole sky, so "
            "it may include an event that falls outside the region.",
        ),
        *_single_source_pictures(folder, single, sources),
        folder.picture(
            "paper_figure_8",
            figures.marginals_figure(joint, sources),
            f"Figure 8. Posteriors of {shown} in the joint fits. The truth shown for n̄ is the "
            "number of simulated events.",
        ),
        folder.picture(
            "paper_figure_9",
            figures.totals_figure(joint, sources["n_signal_joint"].sum()),
            "Figure 9. The total number of expected events from all sources.",
        ),
        folder.table(
            "paper_table_4",
            table_4_cells(table_4, totals),
            "Table 4. The probability that each source gives at least one expected event, and the "
            "number that all together exceed with probability 0.95.",
        ),
        Text(
            text="These values belong to one random sky, and change much from one sky to the next. "
            "paper.ensembles, which config/paper.yaml switches on, measures how much."
        ),
    ]
    return chapter


def _single_source_pictures(
    folder: FigureFolder, tree: xr.DataTree, sources: pd.DataFrame
) -> list[Picture]:
    name, first = sources["name"].iloc[0], figures.true_values(sources).iloc[0]
    return [
        folder.picture(
            "paper_figure_4",
            corner(tree, truth={key: first[key] for key in ("log10_luminosity", "gamma")}),
            f"Figure 4. The luminosity and index of {name}, fitted alone, with regions of highest "
            "density.",
        ),
        folder.picture(
            "paper_figure_5",
            figures.kept_events_figure(tree),
            "Figure 5. Its n̄ when only some of its events are added to the same background. Dotted "
            "lines mark their numbers.",
        ),
        folder.picture(
            "paper_figure_6",
            associations_figure(tree),
            "Figure 6. The region's events, and the posterior of each one's true energy E. The top "
            "row marks every Ê; dashed lines join the source's own events to their posteriors.",
        ),
        folder.picture(
            "paper_figure_7",
            predictive_figure(tree),
            "Figure 7. The data against skies simulated from the posterior. p is the fraction of "
            "skies that lie at least as far from their mean as the data do.",
        ),
    ]
