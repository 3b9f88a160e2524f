from pathlib import Path

import pandas as pd
import xarray as xr

from nucalib.io.provenance import write_csv, write_provenance
from nucalib.stages.llh.chapter import llh_paper_chapter
from nucalib.stages.llh.fits import paper_fits
from nucalib.stages.llh.sensitivity import source_strengths
from nucalib.stages.paper.sky import read_sky, sky_sources
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job, study_settings

with job(snakemake, for_paper=True) as config:
    given = snakemake.input
    observatory = stored_observatory(config, Path(given.detector))
    entries = sky_sources(config, observatory, Path(given.sources))
    tables = {"source_strengths": source_strengths(config, observatory, entries)}
    tables["paper_llh_fits"], tables["paper_llh_contours"] = paper_fits(
        config, observatory, entries, read_sky(Path(given.events))
    )
    for path in map(Path, snakemake.output.tables):
        write_csv(tables[path.stem], path)
    write_provenance(path.parent, study_settings(snakemake))
    if given.curves:
        tables["sensitivity"] = pd.read_csv(given.curves)
    posterior = xr.open_datatree(given.posterior) if given.posterior else None
    chapter = llh_paper_chapter(config, tables, posterior, path.parents[1] / "figures")
    chapter.write(Path(snakemake.output.chapter))
