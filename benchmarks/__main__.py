"""`make bench [ARGS="name ..."]`: runs speed/*.py and accuracy/*.py into results/bench.csv."""

import importlib
import sys
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from nucalib.config import load_config
from nucalib.io.provenance import write_csv, write_provenance

FOLDER = Path(__file__).parent
OUTPUT = FOLDER.parent / "results/bench.csv"
COLUMNS = [
    "case",
    "ours_cpu_s",
    "baseline",
    "baseline_cpu_s",
    "ratio",
    "target",
    "met",
    "benchmark",
]


def main(chosen: list[str]) -> None:
    folder_of = {path.stem: path.parent.name for path in FOLDER.glob("*/[a-z]*.py")}
    known = sorted(folder_of)
    if unknown := set(chosen) - set(known):
        sys.exit(f"There is no benchmark {min(unknown)}; choose from {', '.join(known)}.")
    rows = pd.read_csv(OUTPUT).to_dict("records") if chosen and OUTPUT.exists() else []
    for name in chosen or known:
        print(f"Running {name}", flush=True)
        module = importlib.import_module(f"benchmarks.{folder_of[name]}.{name}")
        with threadpool_limits(1):
            new = [row | {"benchmark": name} for row in module.run()]
        rows = [row for row in rows if row["benchmark"] != name] + new
        write_csv(pd.DataFrame(rows, columns=COLUMNS), OUTPUT)
        write_provenance(OUTPUT.parent, load_config().resolved())
        table = pd.DataFrame(new, columns=COLUMNS[:-1])
        print(table.to_string(index=False, float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
