"""`nucalib calibrate`: the Snakemake study of one analysis, in a folder of its own."""

import re
import subprocess
import sys
from pathlib import Path
from time import time

import yaml
from tqdm import tqdm

from nucalib.analysis.analysis import Analysis
from nucalib.analysis.methods.bayes.notes import used_keys
from nucalib.analysis.methods.calibration_query import CalibrationQuery
from nucalib.analysis.methods.own.loading import load_method
from nucalib.analysis.queries import arguments
from nucalib.analysis.queries.ignored import ignored_keys
from nucalib.analysis.result import Result
from nucalib.config import Config
from nucalib.errors import InputError, naming_arguments
from nucalib.io.files import PROJECT, written_whole
from nucalib.io.provenance import read_tables, write_csv
from nucalib.plots.report import Chapter, Text
from nucalib.study.running.input_contents import named_files, with_values
from nucalib.study.running.jobs import FAILURE
from nucalib.study.scrambled_skies import tested_groups
from nucalib.study.sources import catalogue_table

SETTINGS = "study.yaml"
_HEADER = "# The settings that `nucalib calibrate` gave to Snakemake. It writes this file anew.\n"
_WRITTEN = (
    *(SETTINGS, "sources.csv", "report.html", "calibration.nc", "fits.nc", "ranks.nc", "tails.nc"),
    *("tables", "figures", "chapters", "batches", "inputs", "logs", "other_settings", ".snakemake"),
)
_STUDY_KEYS = (
    *("methods", "ranks", "batch_size", "simulator", "analysis.tail_replicates"),
    *(
        f"calibration.{key}"
        for key in ("engine", "background", "injected", "target_rates", "alpha")
    ),
    "calibration.prior.max_excess_events",
)


@naming_arguments()
def run_calibration(query: CalibrationQuery, folder: Path) -> Result[CalibrationQuery]:
    """Run, resume or extend the study in `folder`. The `notes` are its report's findings."""
    arguments.require_query(query, CalibrationQuery)
    folder = arguments.as_path("folder", folder).absolute()
    _check_folder(folder)
    analysis = Analysis.read(query, query.joint)
    analysis.require_fittable()
    tested_groups(analysis)
    for stated in analysis.config.methods:
        load_method(stated)
    try:
        config = _write_settings(query, folder)
    except OSError as error:
        raise InputError(f"{folder} can't be written: {error.strerror}.") from None
    _run_snakemake(query, folder)
    tables = read_tables(sorted(folder.glob("tables/*.csv")))
    chapters = (
        folder / f"chapters/{name}.json" for name in ("calibration", "llh", "ranks", "analysis")
    )
    notes = [line for path in chapters if path.exists() for line in Chapter.read(path).findings]
    notes += [
        item.text
        for item in Chapter.read(folder / "chapters/analysis.json").body[1:]
        if isinstance(item, Text)
    ]
    notes += ignored_keys(query, [*used_keys(analysis), *_STUDY_KEYS])
    notes += ["Ignored options: --trials; --replicates sets the skies."] * (not query.stop_early)
    return Result(query, config.resolved(), notes, tables | {"summary": tables["thresholds"]})


def _check_folder(folder: Path) -> None:
    """A study replaces and removes files under its own names, so those must not be the user's."""
    if (folder / SETTINGS).is_file() and (folder / SETTINGS).read_bytes().startswith(
        _HEADER.encode()
    ):
        return
    for name in _WRITTEN:
        if (folder / name).exists() or (folder / name).is_symlink():
            raise InputError(
                f"{folder / name} exists, and is not from an earlier calibration; choose another "
                "--out."
            )


def _write_settings(query: CalibrationQuery, folder: Path) -> Config:
    """Snakemake works in the folder, so every path is made absolute."""
    config = query.study_config()
    paths = {key: str(path.absolute()) for key, path in named_files(config).items()}
    if query.catalogue is not None and not isinstance(query.catalogue, Path):
        paths["analysis.catalogue"] = str(folder / "sources.csv")
    config = with_values(config, paths | {"name": "calibration", "folder": "."})
    with written_whole(folder / SETTINGS) as partial:
        partial.write_text(_HEADER + yaml.safe_dump(config.resolved(), sort_keys=False), "utf-8")
    if paths.get("analysis.catalogue") == str(folder / "sources.csv") != str(query.catalogue):
        write_csv(catalogue_table(query.entries()), folder / "sources.csv")
    return config


def _run_snakemake(query: CalibrationQuery, folder: Path) -> None:
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(PROJECT / "Snakefile")]
    command += ["--directory", str(folder), "--configfile", str(folder / SETTINGS)]
    if query.profile is None:
        command += ["--cores", str(query.cores)]
    else:
        places = (
            Path(query.profile).expanduser(),
            PROJECT / query.profile,
            PROJECT / "profiles" / query.profile,
        )
        command += [
            "--profile",
            next((str(p.absolute()) for p in places if p.exists()), query.profile),
        ]
    log, start, last = folder / "logs/snakemake.log", time(), ""
    log.parent.mkdir(exist_ok=True)
    with (
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as run,
        log.open("a", encoding="utf-8", buffering=1) as copy,
        tqdm(desc="Calibrating", unit="job", disable=None, leave=False) as progress,
    ):
        for line in run.stdout or ():
            copy.write(line)
            last = line.strip() or last
            if steps := re.match(r"(\d+) of (\d+) steps", line):
                progress.total = int(steps[2])
                progress.update(int(steps[1]) - progress.n)
    if run.returncode:
        logs = (
            path
            for path in log.parent.rglob("*.log")
            if path != log and path.stat().st_mtime >= start - 2
        )
        causes = (
            path.read_text("utf-8", "replace").partition(FAILURE)[2].strip()
            for path in sorted(logs)
        )
        raise InputError(next(filter(None, causes), f"Snakemake stopped ({last}); see {log}."))
