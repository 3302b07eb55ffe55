import time
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")


@pytest.fixture
def cluster(monkeypatch):
    """A Ray head that stays on the loopback interface."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    # Even with no dashboard and no usage reports, that server asks the network which cloud it is on.
    monkeypatch.setattr(Node, "start_api_server", lambda *_, **__: None)
    quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    nodes = Cluster(True, head_node_args={"num_cpus": 1, "no_monitor": True, "_system_config": quick})
    yield nodes
    nodes.shutdown()


def test_a_node_that_dies_loses_and_doubles_nothing(talks, mien, cluster):
    names = [f"in/{number:02}.wav" for number in range(40)]
    talks(*names)
    doomed = cluster.add_node(num_cpus=1)
    command = mien("analyze", "in", "-o", "spread", "--ray", cluster.address)
    while len(list(Path("spread").glob("[!.]*/timeline.csv"))) < 8:
        assert command.poll() is None, command.communicate()[0]
        time.sleep(0.005)
    cluster.remove_node(doomed, allow_graceful=False)
    assert command.wait() == 0, command.communicate()[0]
    assert mien("analyze", "in", "-o", "here").wait() == 0
    assert pd.read_csv("spread/summary.csv")["recording"].tolist() == names
    assert Path("spread/summary.csv").read_bytes() == Path("here/summary.csv").read_bytes()
    assert len(list(Path("spread").glob("*/timeline.csv"))) == len(names)
