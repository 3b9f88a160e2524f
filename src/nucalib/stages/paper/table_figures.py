"""Tables 3 and 4 of Capel et al. (2024) as text, for the report and as figures."""

import pandas as pd
from matplotlib.figure import Figure

from nucalib.config import Config
from nucalib.plots.posterior.density import plain
from nucalib.plots.style import new_figure
from nucalib.stages.paper.figures import CASE_NAMES, source_labels

MOST_ROWS = 40
_ROW_HEIGHT, _CHARACTER_WIDTH = 0.23, 0.079


def table_3_cells(config: Config, table: pd.DataFrame) -> pd.DataFrame:
    """Return `tables.table_3` as text. A heading's second line holds its unit or its cut on Ê."""
    lowest = config.selection.min_energy_reco
    cuts = {"": lowest, "_joint": max(lowest, config.paper.joint.min_energy_reco)}
    cells = {
        "source\n": source_labels(table),
        "RA\n(deg)": _beside(table, "ra_deg", "{:.1f}"),
        "δ\n(deg)": [cell.replace("-", "−") for cell in _beside(table, "dec_deg", "{:.1f}")],
        "z\n": _beside(table, "redshift", "{:.3g}"),
        "L\n(erg/s)": [_power_of_ten(value) for value in table["luminosity"]],
        "γ\n": _beside(table, "index", "{:.2f}"),
    }
    for column, heading, form in (
        ("n_expected", "expected", "{:.1f}"),
        ("n_signal", "simulated", "{:.0f}"),
        ("n_region", f"all in {config.selection.radius:g}°", "{:.0f}"),
    ):
        for suffix, cut in cuts.items():
            energy = f"{cut / 1e3:g} TeV" if cut >= 1e3 else f"{cut:g} GeV"
            cells[f"{heading}\n≥ {energy}"] = _beside(table, column + suffix, form)
    return pd.DataFrame(cells)


def table_4_cells(table: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """Return `tables.table_4` as text, with the lower bounds of `totals` as its last row."""
    cells = {"Pr(n̄ ≥ 1)\nof source": [*source_labels(table), "total n̄, at 95%"]}
    for row, case in enumerate(totals["case"]):
        heading = CASE_NAMES[case].replace(" ", "\n", 1) if case == "partial" else CASE_NAMES[case]
        bound = _beside(totals, "n_lower_bound", "> {:.1f}", "> {:.0f}")[row]
        cells[heading.replace(" (", "\n(")] = [*_beside(table, case, "{:.3f}"), bound]
    return pd.DataFrame(cells)


def table_figure(cells: pd.DataFrame) -> Figure:
    """Return a figure of a table of text. A long table keeps its first rows and its last."""
    if len(cells) > MOST_ROWS:
        gap = pd.DataFrame([["⋮"] * cells.shape[1]], columns=cells.columns)
        cells = pd.concat([cells[: MOST_ROWS - 2], gap, cells[-1:]])
    widths = [
        2 + max(map(len, [*name.split("\n"), *map(plain, cells[name])])) for name in cells.columns
    ]
    height = len(cells) + 2.2
    figure = new_figure(_CHARACTER_WIDTH * sum(widths), _ROW_HEIGHT * height + 0.1)
    axes = figure.add_subplot(xlim=(0, sum(widths)), ylim=(height, 0))
    axes.set_axis_off()
    for number, name in enumerate(cells.columns):
        x, side = (sum(widths[: number + 1]) - 0.5, "right") if number else (0.5, "left")
        axes.text(x, 0.35, name, ha=side, va="top")
        for row, cell in enumerate(cells[name]):
            axes.text(x, row + 2.95, plain(cell), ha=side)
    axes.hlines([0, 2, height], 0, sum(widths), colors="k", linewidths=[1, 0.5, 1], clip_on=False)
    return figure


def _beside(table: pd.DataFrame, column: str, form: str, paper_form: str = "") -> list[str]:
    """Return a column as text, each value with the paper's in square brackets if it has one."""
    published = table.get(f"paper_{column}", [None] * len(table))
    return [
        form.format(ours) + ("" if pd.isna(paper) else f" [{(paper_form or form).format(paper)}]")
        for ours, paper in zip(table[column], published, strict=True)
    ]


def _power_of_ten(value: float) -> str:
    mantissa, exponent = f"{value:.2e}".split("e")
    raised = str(int(exponent)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{mantissa}×10{raised}" if value else "0"
