"""Independent pieces of work on several cores."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

_work: Callable[[Any], Any]


def mapped[T, R](work: Callable[[T], R], items: Sequence[T], cores: int) -> list[R]:
    """`work` of each item, in order. Forked workers share the events, which are never copied."""
    with threadpool_limits(1):
        # A worker of the caller's own pool may have no children.
        if min(cores, len(items)) <= 1 or multiprocessing.current_process().daemon:
            return [work(item) for item in items]
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(min(cores, len(items)), context, _adopt, (work,)) as pool:
            return list(pool.map(_call, items))


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work


def _call(item: Any) -> Any:
    return _work(item)
