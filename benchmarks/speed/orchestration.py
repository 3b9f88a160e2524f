"""What a study costs besides its fits, and how soon the commands answer."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks._measure import row, timed_command, with_peak_memory
from nucalib.io.files import PROJECT
from nucalib.io.provenance import read_rows, write_rows

SMALL = {"population": {"draws": 0}, "ranks": {"replicates": 0}}


def snakemake(folder: Path, *arguments, cores: int = 2, check: bool = True, **changes):
    (folder / "changes.yaml").write_text(yaml.safe_dump(changes))
    options = ["--cores", cores, "--directory", folder, "--configfile", folder / "changes.yaml"]
    return timed_command("snakemake", *arguments, *options, cwd=PROJECT, check=check)


def answer_rows(folder: Path) -> list[dict]:
    (folder / "wrong.yaml").write_text("sede: 1")
    wrong = ["simulate", "--out", folder / "sky", "--config", folder / "wrong.yaml"]
    commands = {
        "help": lambda: timed_command("nucalib", "--help"),
        "config_error": lambda: timed_command("nucalib", *wrong, check=False),
        "config_error_snakemake": lambda: snakemake(folder, check=False, sede=1),
    }
    times = {name: min(command() for _ in range(3)) for name, command in commands.items()}
    return [row(name, cpu, f"0.5 s ({t:.2f} s)", t < 0.5) for name, (t, cpu) in times.items()]


def default_study_rows(folder: Path) -> list[dict]:
    """The calibration and the ranks. Each batch logs the CPU time of its replicates alone."""
    snakemake(folder, "results/default/inputs/stan/point_sources", population={"draws": 0})
    seconds = snakemake(folder, "gather_fits", "rank_check", population={"draws": 0})[1]
    logs = folder.glob("results/default/logs/fit_batch/*/*.log")
    fitting = sum(float(re.findall(r"in ([\d.]+) CPU s", log.read_text())[-1]) for log in logs)
    share = 1 - fitting / seconds
    return [row("orchestration", seconds - fitting, f"under 10% ({share:.1%})", share < 0.1)]


def grown_study(folder: Path, factor: int) -> tuple[float, float]:
    """Seconds to plan and to gather `factor` times the default background and injected skies.

    Their batches are copies of the default study's, which spares the fits.
    """
    name, stored = f"times{factor}", folder / "results/default"
    calibration = {"background": {"replicates": 1000 * factor}}
    calibration |= {"injected": {"replicates": 100 * factor}, "prior": {"replicates": 0}}
    changes = SMALL | {"name": name, "calibration": calibration}
    planning = snakemake(folder, "gather_fits", "--dry-run", **changes)[1]
    results = shutil.copytree(stored / "inputs", folder / "results" / name / "inputs").parent
    for scenario in stored.glob("batches/*"):
        if "_prior-" not in scenario.name:
            rows = read_rows(next(scenario.glob("0-*.nc")))
            total = factor * (1000 if "_background-" in scenario.name else 100)
            for first in range(0, total, size := min(total, 2000)):
                numbers = range(first, min(first + size, total))
                batch = rows.iloc[[n % len(rows) for n in numbers]].assign(replicate=numbers)
                path = results / "batches" / scenario.name / f"{first}-{numbers.stop}.nc"
                write_rows(batch, path, rows.attrs["config"])
    return planning, snakemake(folder, "gather_fits", **changes)[1]


def growth_rows(folder: Path) -> list[dict]:
    (one, one_peak), (ten, ten_peak), (million, peak) = (
        with_peak_memory(grown_study, folder, factor) for factor in (1, 10, 360)
    )
    grown = f"time × {ten[1] / one[1]:.1f}, memory × {ten_peak / one_peak:.1f}"
    return [
        row("plan_a_million", million[0], "under 30 s", million[0] < 30),
        row("gather_a_million", million[1], f"under 2 GB (used {peak:.2f})", peak < 2),
        row("gather_ten_times", ten[1], f"in proportion ({grown})", ten[1] < 10 * one[1]),
    ]


def run() -> list[dict]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return [*answer_rows(folder), *default_study_rows(folder), *growth_rows(folder)]
