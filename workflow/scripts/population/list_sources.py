from pathlib import Path

from nucalib.config.population import DRAWN
from nucalib.io.provenance import write_provenance
from nucalib.study.running.jobs import job
from nucalib.study.sources import (
    listed_populations,
    read_draws,
    selected_populations,
    write_populations,
)

with job(snakemake) as config:
    if config.population.sources == DRAWN:
        draws = read_draws(map(Path, snakemake.input))
        populations = selected_populations(draws, config.population.draws)
    else:
        populations = listed_populations(config.population.sources)
    write_populations(populations, Path(snakemake.output[0]))
    write_provenance(Path(snakemake.output[0]).parent, config.resolved())
