"""Training in processes of its own: killed, and under torchrun."""

import logging
import os
import socket
import subprocess
import sys

import pandas as pd
import pytest
import torch

from mien.models.description import read_description

KILLED = """
import os, sys
from mien.cli import main
from mien.training import fit

def dying(progress, *given):
    if len(progress.history) == 2:
        os.kill(os.getpid(), 9)
    return record(progress, *given)

record, fit._record, fit.CHECKPOINT_SECONDS = fit._record, dying, 0
main()
"""
PLAIN = """
from torch import nn
from mien.networks.streams import Heads, masked_mean

class Plain(nn.Module):
    def __init__(self, shapes, tasks, spread):
        super().__init__()
        self.heads, self.unused = Heads(2, tasks), nn.Linear(1, 1)

    def forward(self, streams):
        return self.heads(sum(masked_mean(*stream) for stream in streams.values()))
"""


def arguments(recipe, manifest, folder, changes):
    given = ["train", recipe, "--corpus", manifest, "-o", folder, "--jobs", "1", "--device", "cpu"]
    return [*map(str, given), *(f"--set={change}" for change in changes)]


def test_a_killed_run_resumes_to_the_same_weights(
    train, weights, small, manifest, tmp_path, caplog, monkeypatch
):
    changes = ["stages.head = {settings.dropout = 0.3, average = 0.9, schedule = 'cosine', keep = 'last'}"]
    command = [sys.executable, "-c", KILLED, *arguments(small, manifest, tmp_path / "run", changes)]
    assert subprocess.run(command, capture_output=True, check=False).returncode
    assert not (tmp_path / "run" / "model.json").exists()
    monkeypatch.setattr(logging.getLogger("mien"), "propagate", True)
    with caplog.at_level(logging.INFO, "mien"):
        resumed = train(*changes)
    assert "resuming after epoch 2" in caplog.text
    whole = train(*changes, out="whole")
    torch.testing.assert_close(weights(resumed), weights(whole), rtol=0, atol=0)
    assert (resumed / "history.csv").read_bytes() == (whole / "history.csv").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_under_torchrun_learn_what_one_does(train, weights, small, manifest, tmp_path):
    (tmp_path / "plain.py").write_text(PLAIN)
    changes = [
        f"stages.head = {{network = '{tmp_path / 'plain.py'}:Plain', rate = [0.01, 0.1], keep = 'last'}}",
        "stages.idle = {like = 'head', inputs = ['good'], optional = true, tasks = ['none']}",
        "tasks.none = {kind = 'binary'}",
        "stages.tail = {inputs = ['head'], network = 'linear', tasks = ['emotion'], unit = 'clip'}",
        "stages.tail = {batch = 1, epochs = 9, patience = 1}",
    ]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "-m", "mien"]
    done = subprocess.run(
        command + arguments(small, manifest, tmp_path / "two", changes),
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("The model is in") == 1
    one, two = train(*changes), tmp_path / "two"
    torch.testing.assert_close(weights(two), weights(one), rtol=0, atol=1e-4)
    histories = (pd.read_csv(folder / "history.csv").query("stage == 'head'") for folder in (one, two))
    pd.testing.assert_frame_equal(*histories, atol=1e-4)
    assert [stage.name for stage in read_description(two).stages] == ["head", "tail"]
