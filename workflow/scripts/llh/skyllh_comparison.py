from pathlib import Path

from nucalib.io.provenance import write_csv, write_provenance
from nucalib.plots.style import save_figure
from nucalib.stages.skyllh.figures import skyllh_figure
from nucalib.stages.skyllh.tables import skyllh_comparison
from nucalib.study.running.jobs import job

with job(snakemake) as config:
    fits, table = skyllh_comparison(config), Path(snakemake.output.table)
    write_csv(fits, table)
    write_provenance(table.parent, config.resolved())
    save_figure(skyllh_figure(fits), Path(snakemake.output.figures[0]), config)
