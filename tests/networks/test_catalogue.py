import pytest
from torch import nn

from mien.errors import MienError
from mien.networks.catalogue import NETWORKS, network_class


def test_every_name_is_a_network():
    assert all(issubclass(network_class(name), nn.Module) for name in NETWORKS)


def test_a_users_class_is_found_by_module_or_by_file(tmp_path):
    assert network_class("torch.nn:GRU") is nn.GRU
    (tmp_path / "my net.py").write_text("class Mine:\n    width = 3\n")
    assert network_class(f"{tmp_path / 'my net.py'}:Mine").width == 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("CMGSAF", "Did you mean 'cmgsaf'"),
        ("absent.py:Mine", "does not exist"),
        ("absent.nets:Mine", "not installed"),
        ("torch.nn:Mine", "no class 'Mine'"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(name, cause):
    with pytest.raises(MienError, match=cause):
        network_class(name)
