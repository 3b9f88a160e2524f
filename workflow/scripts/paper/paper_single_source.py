from pathlib import Path

from nucalib.bayes.posterior import write_posterior
from nucalib.io.provenance import write_csv
from nucalib.stages.paper.fits import single_source_posterior, summary_table
from nucalib.stages.paper.sky import read_sky, sky_sources
from nucalib.study.observatory import stored_observatory
from nucalib.study.running.jobs import job

with job(snakemake, for_paper=True) as config:
    observatory = stored_observatory(config, Path(snakemake.input.detector))
    entries = sky_sources(config, observatory, Path(snakemake.input.sources))
    programs = {path.name: path for path in map(Path, snakemake.input.programs)}
    events = read_sky(Path(snakemake.input.events))
    tree = single_source_posterior(config, observatory, entries, events, programs)
    write_posterior(tree, Path(snakemake.output.posterior), config.resolved())
    write_csv(summary_table({"single": tree}), Path(snakemake.output.summary))
