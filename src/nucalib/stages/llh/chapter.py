"""The report's chapter with the paper's two figures of the likelihood ratio."""

from pathlib import Path

import pandas as pd
import xarray as xr

from nucalib.config import Config
from nucalib.plots.report import Chapter, Item, Table, saved_picture
from nucalib.stages.llh.figures import regions_figure, sensitivity_figure


def llh_paper_chapter(
    config: Config, tables: dict[str, pd.DataFrame], posterior: xr.DataTree | None, folder: Path
) -> Chapter:
    """Return the chapter, and save in `folder` the figures whose inputs are present.

    `posterior` is that of the joint fit with independent sources.
    """
    fits, findings = tables["paper_llh_fits"], []
    body: list[Item] = []
    if "sensitivity" in tables:
        figure = sensitivity_figure(tables["sensitivity"], tables["source_strengths"])
        caption = (
            "Figure 2 of Capel et al. (2024): the sources beside the likelihood ratio's "
            f"sensitivity and discovery potentials for an index of {config.llh.sensitivity.index:g}"
            ", all from this study's own trials. Bands are standard errors. The sources have "
            "other indices, so their events compare better than their fluxes."
        )
        body.append(saved_picture(figure, folder / "llh_sensitivity", config, caption))
        findings += _sensitivity_findings(tables["sensitivity"])
    if len(fits) and posterior is not None:
        figure = regions_figure(fits, tables["paper_llh_contours"], posterior)
        caption = (
            "Figure 10 of Capel et al. (2024): 68, 90 and 99% confidence regions by Wilks's "
            "theorem (lines), and credible regions of highest density for independent sources "
            "(shades). Both use the same events. The truth is the expected number of them."
        )
        body.append(saved_picture(figure, folder / "llh_regions", config, caption))
    if len(fits):
        body.append(Table.of(fits, "Each source's own fit; fluxes are in /GeV/cm²/s at 1 TeV."))
    return Chapter(title="The likelihood ratio on the paper's sky", findings=findings, body=body)


def _sensitivity_findings(curves: pd.DataFrame) -> list[str]:
    dec = curves["dec_deg"].iloc[int((curves["dec_deg"] - 5).abs().argmin())]
    own = curves[curves["dec_deg"] == dec].set_index("quantity")
    errors = own["events"] * own["relative_error"]
    found = {
        name: f"{events:.1f} ± {error:.1f} events" if events > 0 else "beyond these trials' reach"
        for name, events, error in zip(own.index, own["events"], errors, strict=True)
    }
    return [
        f"At δ = {dec:g}° the likelihood ratio's sensitivity is {found['sensitivity']}, and its 5σ "
        f"discovery potential {found['discovery_5sigma']}."
    ]
