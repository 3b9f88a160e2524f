"""Ends a CmdStan that hangs. A sound fit may take an hour, so the sign is idleness, not age."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# Looks are counted, not seconds, so that a suspended job or a sleeping laptop is no hang.
SECONDS_BETWEEN_LOOKS = 5.0
_IDLE_LOOKS = 12


@contextmanager
def killed_if_idle(executable: Path) -> Iterator[None]:
    """Kill any run of `executable` by this process that uses no CPU time for a minute."""
    done = threading.Event()
    threading.Thread(target=_watch, args=(str(executable.absolute()), done), daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _watch(executable: str, done: threading.Event) -> None:
    seen: dict[psutil.Process, tuple[float, int]] = {}
    while not done.wait(SECONDS_BETWEEN_LOOKS):
        for child in psutil.Process().children():
            with suppress(psutil.Error):  # it may end at any moment
                if executable not in child.cmdline():
                    continue
                family = [child, *child.children(recursive=True)]
                used = sum(sum(member.cpu_times()[:4]) for member in family)
                before, idle = seen.get(child, (None, 0))
                seen[child] = used, (idle + 1 if used == before else 0)
                if seen[child][1] >= _IDLE_LOOKS:
                    for member in family:
                        member.kill()
