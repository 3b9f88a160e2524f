from pathlib import Path

from nucalib.plots.style import save_figure
from nucalib.stages.population.chapter import population_chapter, population_figure
from nucalib.study.running.jobs import job
from nucalib.study.sources import read_draws

with job(snakemake) as config:
    draws, picture = read_draws(map(Path, snakemake.input)), Path(snakemake.output.figures[0])
    save_figure(population_figure(draws, config), picture, config, note="Drawn with popsynth.")
    population_chapter(draws, config, picture).write(Path(snakemake.output.chapter))
