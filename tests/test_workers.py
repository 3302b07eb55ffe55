import os
import subprocess
import sys
from importlib import import_module

import psutil
import pytest

from mien import workers
from mien.errors import MienError
from mien.workers import Pool, Worker, WorkerError

JOBS = """
import os, time
from mien.errors import MienError
from mien.workers import pulse

def do(item):
    print("chatter")
    if item == "crash":
        os.kill(os.getpid(), 9)
    if item == "refuse":
        raise MienError("Mend it.")
    if item == "bug":
        return {}[item]
    if item == "hang":
        with pulse:
            time.sleep(600)
    if item == "slow":
        pulse.report(0.5)
        time.sleep(2.5)
    return item
"""


@pytest.fixture
def do(tmp_path, monkeypatch):
    (tmp_path / "sample_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    return import_module("sample_jobs").do


def test_a_fault_of_any_kind_costs_only_its_item(do):
    with Pool(jobs=2) as pool:
        outcomes = {o.item: o for o in pool.each(do, ["crash", 1, "refuse", 2, "bug", *range(3, 50)])}
    assert [outcomes[number].value for number in range(1, 50)] == list(range(1, 50))
    assert "crashed" in str(outcomes["crash"].error)
    assert (type(outcomes["refuse"].error), str(outcomes["refuse"].error)) == (MienError, "Mend it.")
    assert "KeyError in sample_jobs.py" in str(outcomes["bug"].error)


def test_a_hang_is_ended_but_slow_work_is_not(do, monkeypatch):
    reports = []
    with Pool(jobs=1) as pool:
        pool.run(do, "warm")
        monkeypatch.setattr(workers, "PATIENCE", 1.5)
        slow, hung = pool.each(do, ["slow", "hang"], lambda *report: reports.append(report))
        monkeypatch.setattr(workers, "PATIENCE", 60)
        assert pool.run(do, "after") == "after"
    assert (slow.value, set(reports)) == ("slow", {("slow", 0.5)})
    assert "hung" in str(hung.error)


def test_a_call_can_be_cancelled(do):
    worker = Worker()
    with pytest.raises(WorkerError):
        worker.run(do, "slow", progress=lambda _: worker.kill())


def test_workers_share_the_cores_and_are_no_more_than_the_items(monkeypatch):
    monkeypatch.setenv("MIEN_CORES", "8")
    with Pool(items=2) as pool:
        assert (len(pool.workers), pool.run(os.getenv, "MIEN_CORES")) == (2, "4")


@pytest.mark.parametrize(("allowed", "threads"), [("1", "1"), ("16", "4"), ("", "4")])
def test_a_worker_keeps_to_the_users_limit_on_threads(monkeypatch, allowed, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", allowed)
    worker = Worker(cores=4)
    assert worker.run(os.getenv, "OMP_NUM_THREADS") == threads
    worker.kill()


def test_a_busy_worker_ends_with_its_parent():
    script = "import os, time; from mien.workers import Worker; w = Worker()"
    script += "; print(w.run(os.getpid), flush=True); w.run(time.sleep, 600)"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([child], timeout=3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_child_that_was_started_early_becomes_the_next_worker(do):
    workers.start_early("sample_jobs")
    worker = Worker(cores=3)
    assert worker.run(eval, "'sample_jobs' in __import__('sys').modules")
    assert worker.run(os.getenv, "MIEN_CORES") == "3"
    worker.kill()
    assert not worker.run(eval, "'sample_jobs' in __import__('sys').modules")
    worker.kill()
