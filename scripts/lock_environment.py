"""Prints this environment's exact versions as a conda environment file, with no address in it."""

import json
import sys
from importlib.metadata import distributions
from pathlib import Path

import yaml

records = [json.loads(path.read_bytes()) for path in Path(sys.prefix).glob("conda-meta/*.json")]
from_pip = [
    f"{package.name}=={package.version}"
    for package in distributions()
    if (package.read_text("INSTALLER") or "").strip() == "pip" and package.name != "nucalib"
]
dependencies = sorted(f"{record['name']}={record['version']}" for record in records)
print("# The tested versions, on linux-64. `make lock` writes this file.")
environment = {"name": "nucalib", "channels": ["conda-forge"]}
environment["dependencies"] = [*dependencies, {"pip": sorted(set(from_pip), key=str.lower)}]
print(yaml.safe_dump(environment, sort_keys=False), end="")
