"""Rows, times and peak memory."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from nucalib.study.batches import cpu_seconds

_RSS_UNIT_GB = 1e-9 if sys.platform == "darwin" else 1024e-9


def row(
    case: str,
    seconds: float,
    target: str,
    met: bool,
    baseline: str | None = None,
    baseline_seconds: float | None = None,
) -> dict:
    return {
        "case": case,
        "ours_cpu_s": seconds,
        "baseline": baseline,
        "baseline_cpu_s": baseline_seconds,
        "ratio": None if baseline_seconds is None else baseline_seconds / seconds,
        "target": target,
        "met": bool(met),
    }


def timed(function: Callable, *arguments: Any, **options: Any) -> tuple[Any, float]:
    """A function's result and its CPU time, with CmdStan's."""
    start = cpu_seconds()
    with threadpool_limits(1):
        return function(*arguments, **options), cpu_seconds() - start


def timed_command(program: str, *arguments: Any, **options: Any) -> tuple[float, float]:
    """The seconds on the clock, and the CPU time, that a program of this environment takes."""
    command, start = [Path(sys.executable).with_name(program), *map(str, arguments)], time.time()
    options = {"check": True, "capture_output": True} | options
    seconds = timed(subprocess.run, command, **options)[1]
    return time.time() - start, seconds


def with_peak_memory(function: Callable, *arguments: Any) -> tuple[Any, float]:
    """A function's result from a fresh process, and a bound in GB on its memory with CmdStan's."""
    # A process forked from this one would start with this one's peak.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measured, function, *arguments).result()


def _measured(function: Callable, *arguments: Any) -> tuple[Any, float]:
    result = function(*arguments)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result, sum(usage.ru_maxrss for usage in usages) * _RSS_UNIT_GB
