"""The smoke study through profiles/slurm, on a real SLURM."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from workflow.runs import assert_same_tables, command_line

from nucalib.io.files import PROJECT


def test_slurm_gives_the_same_tables_though_a_job_is_cancelled(results, tmp_path):
    if not shutil.which("slurmctld") or os.geteuid():
        pytest.skip("a one-node cluster needs root, and slurmctld, slurmd and munge installed")
    options = ["--profile", PROJECT / "profiles/slurm", "--slurm-no-account"]
    options += ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", 2]
    command = ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc"]
    command += ["bash", Path(__file__).with_name("one_node_slurm.sh")]
    command += command_line(tmp_path, *options, cores=2)
    run = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=1200)
    assert run.returncode == 0, run.stderr
    states = [line.split()[0] for line in run.stdout.splitlines() if "fit_batch" in line]
    assert sorted(states) == ["CANCELLED", *["COMPLETED"] * 6]
    assert_same_tables(tmp_path / "results/smoke", results)
    assert (tmp_path / "results/smoke/report.html").exists()
