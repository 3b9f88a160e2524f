from pathlib import Path

from nucalib.bayes.posterior import write_posterior
from nucalib.errors import InputError
from nucalib.io.provenance import write_csv, write_provenance, write_rows
from nucalib.stages.paper.fits import joint_posterior, summary_table
from nucalib.stages.paper.sky import paper_sky, sky_sources, source_table, write_sky
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job, study_settings

with job(snakemake, for_paper=True) as config:
    if not config.fits_index:
        raise InputError("The paper's figures need a spectrum with a free index.")
    output, program = snakemake.output, Path(snakemake.input.program)
    observatory = stored_observatory(config, Path(snakemake.input.detector))
    entries = sky_sources(config, observatory, Path(snakemake.input.sources))
    events = paper_sky(config, observatory, entries)
    write_sky(events, Path(output.events), config)
    sources = source_table(config, observatory, entries, events)
    write_rows(sources, Path(output.sources), config.resolved())
    trees = {}
    for case, path in zip(config.paper.cases, output.posteriors, strict=True):
        trees[case] = joint_posterior(config, observatory, entries, events, case, program)
        write_posterior(trees[case], Path(path), config.resolved())
    write_csv(summary_table(trees), Path(output.summary))
    write_provenance(Path(output.summary).parent, study_settings(snakemake))
