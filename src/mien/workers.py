"""Work done in child processes, here or on a Ray cluster, so that a crash or a hang costs one item."""

import atexit
import gc
import itertools
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from mien.cores import usable_cores
from mien.errors import MienError, needs_extra
from mien.heap import FLAT_HEAP, ONE_HEAP

# In seconds. A child sends a beat while it is sound, and is stopped when none has come for so long.
BEAT, PATIENCE = 0.2, 60.0
# Not multiprocessing, which would run the user's script again in each child. Ctrl-C is the parent's.
CHILD = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[2:]; "
    "from mien.workers import serve; serve(sys.argv[1])"
)
# These libraries would each start a thread per core for arrays that are too small to share out.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class WorkerError(MienError):
    """The work crashed, hung or raised what it should not. The message does not name the item."""


class Outcome(NamedTuple):
    item: Any
    value: Any = None
    error: MienError | OSError | None = None


class Pulse:
    """What a child's beats tell. Code that may never return, such as a decoder, runs `with pulse`."""

    def __init__(self) -> None:
        self.progress: Any = None
        self.calls: dict[int, object] = {}

    def __enter__(self) -> None:
        self.calls[threading.get_ident()] = object()

    def __exit__(self, *_: object) -> None:
        self.calls.pop(threading.get_ident(), None)

    def report(self, progress: Any) -> None:
        """Hand a value to the parent's `progress` with the next beat."""
        self.progress = progress


pulse = Pulse()


def serve(module: str) -> None:
    """Be the child: import a module, take the settings, and answer calls until the parent goes."""
    replies, lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # What the work prints must not mix with the replies.

    def send(kind: str, content: Any) -> None:
        message = pickle.dumps((kind, content))
        try:
            with lock:
                replies.write(message)
                replies.flush()
        except OSError:
            os._exit(1)

    def beat() -> None:
        while True:
            before = set(pulse.calls.copy().values())
            time.sleep(BEAT)
            send("beat" if before.isdisjoint(pulse.calls.copy().values()) else "stuck", pulse.progress)

    threading.Thread(target=beat, daemon=True).start()
    gc.disable()  # Imports make many objects and little garbage.
    with suppress(Exception):  # The first call that needs the module reports its fault.
        import_module(module)
    gc.freeze()
    gc.enable()
    calls = messages(sys.stdin.buffer)
    os.environ.update(next(calls, {}))
    for call in calls:
        try:
            send("value", pickle.loads(call)())
        except (MienError, OSError) as error:
            send("error", error if is_plain(error) else MienError(str(error)))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}, line {place.lineno}"
            send("error", WorkerError(f"{type(error).__name__} in {where}: {error}"))
        pulse.report(None)
    os._exit(0)


def is_plain(error: Exception) -> bool:
    """Say whether an error can be rebuilt in the parent. Libraries' own kinds often cannot."""
    return isinstance(error, MienError) or type(error).__module__ == "builtins"


def messages(pipe: IO[bytes]) -> Iterator[Any]:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def new_child(module: str = __name__, one_heap: bool = True) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-c", CHILD, module, *sys.path]
    variables = {**ONE_THREAD, **FLAT_HEAP, **(ONE_HEAP if one_heap else {}), **os.environ}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)


_early: list[subprocess.Popen[bytes]] = []


def start_early(module: str) -> None:
    """Have the next worker's child import a module already, while this process is busy with other things."""
    _early.append(child := new_child(module))
    atexit.register(child.kill)


def tell(child: subprocess.Popen[bytes], message: Any) -> None:
    assert child.stdin
    with suppress(OSError, ValueError):  # If the child has gone, its replies say so.
        pickle.dump(message, child.stdin)
        child.stdin.flush()


class Worker:
    """One child, started on first use and again after a crash. What its functions cache stays loaded."""

    def __init__(self, cores: int | None = None, one_heap: bool = True) -> None:
        self.cores, self.one_heap = cores or usable_cores(), one_heap
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self.process and self.process.poll() is None:
            return
        self.process = _early.pop() if _early else new_child(one_heap=self.one_heap)
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        threads = min(self.cores, int(allowed)) if allowed.isdigit() else self.cores
        tell(self.process, {"MIEN_CORES": str(self.cores), "OMP_NUM_THREADS": str(threads)})
        self.replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self.calling = False
        threading.Thread(target=self._listen, args=(self.process.stdout, self.replies), daemon=True).start()

    def _listen(self, pipe: IO[bytes], replies: queue.SimpleQueue[tuple[str, Any]]) -> None:
        try:
            for reply in messages(pipe):
                if self.calling and reply[0] != "stuck":
                    replies.put(reply)
        finally:
            replies.put(("gone", None))

    def run(
        self, function: Callable[..., Any], *args: Any, progress: Callable[..., Any] | None = None
    ) -> Any:
        """Call an importable function in the child. Its MienError or OSError is raised here."""
        self.start()
        process, self.calling = self.process, True
        assert process
        tell(process, pickle.dumps(partial(function, *args)))
        missed = 0  # Counted, not timed, so that a machine that slept is not taken for a hang.
        while missed * BEAT < PATIENCE:
            try:
                kind, content = self.replies.get(timeout=BEAT)
            except queue.Empty:
                missed += 1
                continue
            missed, self.calling = 0, kind == "beat"
            if kind == "value":
                return content
            if kind == "error":
                raise content
            if kind == "gone":
                self.kill()
                raise WorkerError(f"the process crashed or ran out of memory (status {process.returncode})")
            if progress and content is not None:
                progress(content)
        self.kill()
        raise WorkerError(f"the process hung for {PATIENCE:.0f} s")

    def kill(self) -> None:
        """End the child now, from any thread. A call in progress raises WorkerError."""
        if process := self.process:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]


def attempt(
    worker: Worker, function: Callable[[Any], Any], item: Any, progress: Callable[..., Any] | None = None
) -> Outcome:
    try:
        return Outcome(item, worker.run(function, item, progress=progress))
    except (MienError, OSError) as error:
        return Outcome(item, error=error)


class Pool:
    """As many workers as `jobs`, or as cores, but no more than there are `items`. They share the cores."""

    def __init__(
        self, jobs: int | None = None, ray: str | None = None, items: int | None = None, one_heap: bool = True
    ) -> None:
        self.ray = ray
        count = 1 if ray else max(1, min(jobs or usable_cores(), items or sys.maxsize))
        self.workers = [Worker(max(1, usable_cores() // count), one_heap) for _ in range(count)]

    def __enter__(self) -> Self:
        for worker in self.workers:
            worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.kill()

    def run(self, function: Callable[..., Any], *args: Any) -> Any:
        """Make one call on this machine, before or after `each`, in a worker that stays warm."""
        return self.workers[0].run(function, *args)

    def each(
        self,
        function: Callable[[Any], Any],
        items: Iterable[Any],
        progress: Callable[[Any, Any], Any] | None = None,
    ) -> Iterator[Outcome]:
        """Give an outcome per item, as each finishes. `progress` gets the item and what it last reported."""
        waiting = iter(items)
        if self.ray:
            yield from on_cluster(self.ray, function, waiting)
            return
        threads = futures.ThreadPoolExecutor(len(self.workers))
        running: dict[futures.Future[Outcome], Worker] = {}

        def assign(worker: Worker) -> None:
            for item in itertools.islice(waiting, 1):
                report = partial(progress, item) if progress else None
                running[threads.submit(attempt, worker, function, item, report)] = worker

        try:
            for worker in self.workers:
                assign(worker)
            while running:
                for done in futures.wait(running, BEAT, futures.FIRST_COMPLETED).done:
                    assign(running.pop(done))
                    yield done.result()
        finally:
            for worker in running.values():
                worker.kill()
            threads.shutdown(wait=False, cancel_futures=True)


@cache
def node_worker(folder: Path) -> Worker:
    os.chdir(folder)  # Nodes see the same files, so relative paths mean the same there.
    return Worker(cores=1)


def attempt_on_node(folder: Path, function: Callable[[Any], Any], item: Any) -> Outcome:
    return attempt(node_worker(folder), function, item)


def on_cluster(address: str, function: Callable[[Any], Any], waiting: Iterator[Any]) -> Iterator[Outcome]:
    """Ray runs an item again if its node dies, so the function must be safe to repeat."""
    if address == "local":  # Ray would start a cluster, which asks the network what cloud it is on.
        raise MienError("--ray needs the address of a running cluster. Drop it to use this machine's cores.")
    with needs_extra("ray"):
        import ray
    try:
        connection = ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise MienError(f"No Ray cluster answers at {address} ({error}). Check `ray status`.") from error
    with connection:
        task = ray.remote(num_cpus=1, max_retries=5)(attempt_on_node)
        running: dict[Any, Any] = {}
        while True:
            room = 4 * max(1, int(ray.cluster_resources().get("CPU", 0))) - len(running)
            for item in itertools.islice(waiting, max(0, room)):
                running[task.remote(Path.cwd(), function, item)] = item
            if not running:
                return
            (done,), _ = ray.wait(list(running))
            item = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                yield Outcome(item, error=WorkerError(f"Ray lost the work ({type(error).__name__})"))
