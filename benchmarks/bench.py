"""Running a command and measuring what it costs."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

MIEN = (sys.executable, "-m", "mien")


class Unmeasured(Exception):
    """A case's input, peer or command failed."""


@dataclass(frozen=True)
class Row:
    what: str
    figure: float | None  # None if it could not be measured
    unit: str
    detail: str = ""  # the measurements behind the figure
    most: float | None = None
    least: float | None = None


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of resident memory, summed over the command's processes
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.megabytes:.0f} MB"


@dataclass
class Bench:
    data: Path
    scratch: Path
    costs: dict[tuple[object, ...], Cost] = field(default_factory=dict)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def files(self, pattern: str) -> list[Path]:
        if found := sorted(self.data.glob(pattern)):
            return found
        raise Unmeasured(f"{self.data} has no {pattern}")

    def mien(self, *arguments: object, runs: int = 1) -> Cost:
        """Run a mien command with `-o` a new folder, so that it can skip nothing. Cases share the result."""
        key = (*arguments, runs)
        if key not in self.costs:
            self.costs[key] = median(measure(*MIEN, *arguments, "-o", self.folder()) for _ in range(runs))
        return self.costs[key]


Case = Callable[[Bench], Iterable[Row]]


def median(costs: Iterable[Cost]) -> Cost:
    ordered = sorted(costs, key=lambda cost: cost.seconds)
    return ordered[len(ordered) // 2]


def measure(*command: object, **variables: str) -> Cost:
    """Time a command from its start to its exit, start-up included."""
    peak, ended = 0, threading.Event()

    def watch(process: psutil.Popen) -> None:
        nonlocal peak
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    start = time.perf_counter()
    try:
        process = psutil.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
        )
    except FileNotFoundError as error:
        raise Unmeasured(f"{command[0]} is not installed") from error
    threading.Thread(target=watch, args=(process,), daemon=True).start()
    printed, complaints = process.communicate()
    seconds = time.perf_counter() - start
    ended.set()
    if process.returncode:
        raise Unmeasured(complaints.strip().rpartition("\n")[2] or f"exit status {process.returncode}")
    return Cost(seconds, peak / 1e6, printed)
