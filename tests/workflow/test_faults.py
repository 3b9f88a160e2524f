"""After any fault, the same command gives the same numbers, and redoes only what was lost."""

import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from bayes.cases import case
from workflow.runs import assert_same_tables, command_line, results_of, snakemake

from nucalib.bayes.stan import watchdog
from nucalib.errors import InputError
from nucalib.io.files import PROJECT

TINY = {
    "calibration": {
        "background": {"replicates": 20},
        "injected": {"replicates": 0},
        "prior": {"replicates": 0},
    },
    "batch_size": 10,
}
TARGET = "gather_fits"


def started(folder, **changes):
    command = command_line(folder, TARGET, **TINY | changes)
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    return subprocess.Popen(command, cwd=PROJECT, **options)


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def batches(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("**/batches/*/[0-9]*.nc")}


def signal_cmdstan(parent, number):
    """Whether one of this process's own runs of CmdStan was there to get the signal."""
    with suppress(psutil.Error):
        for child in psutil.Process(parent).children(recursive=True):
            if "method=sample" in child.cmdline():
                child.send_signal(number)
                return True
    return False


def in_second_batch(folder):
    """A run that has finished one batch, and started CmdStan on the next."""
    run = started(folder)
    wait_for(lambda: len(list(folder.glob("**/fit_batch/*/*.log"))) == 2)
    return run


def assert_finishes(folder, undisturbed):
    finished = batches(folder)
    assert len(finished) == 1
    assert_same_tables(results_of(folder, TARGET, **TINY), undisturbed)
    assert finished.items() < batches(folder).items()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return results_of(tmp_path_factory.mktemp("tiny"), TARGET, **TINY)


def test_a_killed_snakemake(tmp_path, undisturbed):
    run = in_second_batch(tmp_path)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    assert_finishes(tmp_path, undisturbed)


def test_a_killed_cmdstan(tmp_path, undisturbed):
    run = in_second_batch(tmp_path)
    wait_for(lambda: signal_cmdstan(run.pid, signal.SIGKILL) is None or run.poll() is not None)
    assert "CmdStan failed" in run.communicate()[1]
    assert_finishes(tmp_path, undisturbed)


def test_a_hanging_cmdstan_is_ended(monkeypatch):
    monkeypatch.setattr(watchdog, "SECONDS_BETWEEN_LOOKS", 0.05)
    setup = case(livetime="1 yr")
    events = setup.sky((5, 2.0))
    expected = setup.fit(events, compressed=False).theta
    stop = threading.Thread(
        target=wait_for, args=[lambda: signal_cmdstan(os.getpid(), signal.SIGSTOP)]
    )
    stop.start()
    with pytest.raises(InputError, match="CmdStan failed"):
        setup.fit(events, compressed=False)
    stop.join()
    assert np.array_equal(setup.fit(events, compressed=False).theta, expected)


def test_a_truncated_batch(tmp_path, undisturbed):
    results_of(tmp_path, TARGET, **TINY)
    whole, cut = batches(tmp_path).items()
    os.truncate(cut[0], cut[0].stat().st_size - 100)
    (tmp_path / "results/smoke/fits.nc").unlink()
    assert_same_tables(results_of(tmp_path, TARGET, **TINY), undisturbed)
    assert whole in batches(tmp_path).items()


def test_a_full_disk(tmp_path, undisturbed):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a small disk needs Linux's mount namespaces")
    disk, kept = tmp_path / "disk", tmp_path / "kept"
    disk.mkdir()
    study = shlex.join(command_line(tmp_path, TARGET, **TINY))
    (tmp_path / "results").symlink_to(disk)
    script = f"""
        mount -t tmpfs -o size=300m tmpfs "$1" || exit
        {study} & run=$!
        until [ $(ls "$1"/smoke/logs/fit_batch/*/ 2>/dev/null | wc -l) = 2 ]; do
            kill -0 $run || exit; sleep 0.05
        done
        cat /dev/zero >"$1/filler"
        wait $run
        rm "$1/filler" && cp -a "$1" "$2"
    """
    command = ["unshare", "-rm", "bash", "-c", script, "bash", disk, kept]
    run = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, timeout=900)
    assert "is full; free some space" in run.stderr
    disk.rmdir()
    kept.rename(disk)
    assert_finishes(tmp_path, undisturbed)


def test_two_studies_run_side_by_side_but_one_never_twice(tmp_path, undisturbed):
    runs = [started(tmp_path, name=name) for name in ("one", "two")]
    wait_for(lambda: list(tmp_path.glob("results/one/logs/*.log")))
    again = snakemake(tmp_path, TARGET, **TINY, name="one")
    assert again.returncode
    assert "Another run is making results/one" in again.stderr
    for run, name in zip(runs, ("one", "two"), strict=True):
        errors = run.communicate()[1]
        assert run.returncode == 0, errors
        assert_same_tables(tmp_path / "results" / name, undisturbed)
