"""How many cores this process may use."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """Count the cores left by the process's affinity and its container's quota, or take MIEN_CORES."""
    if "MIEN_CORES" in os.environ:
        return int(os.environ["MIEN_CORES"])
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota, period = CPU_QUOTA.read_text().split() if CPU_QUOTA.exists() else ("max", "")
    return cores if quota == "max" else max(1, min(cores, round(int(quota) / int(period))))


@cache
def thread_pool() -> ThreadPoolExecutor:
    """Give this process's threads for running networks, one for each core."""
    return ThreadPoolExecutor(usable_cores(), "mien", _give_way)


def finished(jobs: deque[Future[T]], backlog: int) -> Iterator[T]:
    """Take the results that are ready, in order, and wait for more while over `backlog` jobs are left."""
    while jobs and (jobs[0].done() or len(jobs) > backlog):
        yield jobs.popleft().result()


def _give_way() -> None:
    """Let decoding and tracking go first, since they cannot be shared out.

    Only Linux ranks single threads. A still lower rank gains nothing, and loses time to other programs.
    """
    if sys.platform == "linux":
        with suppress(PermissionError):  # A sandbox may forbid it.
            os.nice(4)


class OneBlasThread:
    """Within `with`, NumPy's OpenBLAS uses one thread. The caller's setting returns when the last one leaves.

    Its threads gain nothing on small arrays, and then spin on the cores that decoding and the networks need.
    """

    def __init__(self) -> None:
        self.lock, self.inside = Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.inside:
                self.limit = _openblas().limit(limits=1)
            self.inside += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.inside -= 1
            if not self.inside:
                self.limit.restore_original_limits()


@cache
def _openblas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(internal_api="openblas")


one_blas_thread = OneBlasThread()
