import pickle
import random
import tracemalloc

import numpy as np
import pytest
import torch

from mien.errors import MienError
from mien.networks.checkpoints import read_weights


def weights():
    torch.manual_seed(0)
    whole, stored = torch.randn(4, 6), torch.nn.BatchNorm1d(3).state_dict()
    stored |= {"whole": whole, "part": whole[1:, ::2].T, "half": whole.half(), "empty": torch.zeros(0, 2)}
    stored["trained"] = torch.nn.Parameter(torch.randn(2))
    return stored


@pytest.mark.parametrize("zipped", [True, False])
def test_both_of_torchs_formats_give_what_was_saved(tmp_path, zipped):
    torch.save({"model": weights(), "step": 3}, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(read_weights(tmp_path / "a.pth", "model"), dict(weights()), rtol=0, atol=0)


@pytest.mark.parametrize("protocol", [2, 4])
def test_pickled_arrays_keep_their_values_in_any_order_of_axes_or_bytes(tmp_path, protocol):
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    arrays = {"plain": values, "by column": np.asfortranarray(values), "big": values.astype(">f4")}
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(arrays, protocol))
    assert [one.tolist() for one in read_weights(tmp_path / "a.pkl").values()] == [values.tolist()] * 3


def old_checkpoint(path, values):
    """Torch names and orders storages by their addresses, so this has one storage, under a fixed name."""
    torch.save({"whole": values, "part": values[1:].T}, path, _use_new_zipfile_serialization=False)
    address = str(values.untyped_storage()._cdata).encode()
    return path.read_bytes().replace(len(address).to_bytes(4, "little") + address, b"\1\0\0\0a")


@pytest.mark.parametrize("rows", [0, 3])
def test_a_checkpoint_cut_at_any_byte_is_refused(tmp_path, rows):
    path = tmp_path / "a.pth"
    path.write_bytes(whole := old_checkpoint(path, torch.ones(rows, 2)))
    assert read_weights(path)["whole"].tolist() == [[1, 1]] * rows
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(MienError, match="damaged"):
            read_weights(path)


def test_a_checkpoint_of_many_storages_cut_at_any_byte_is_refused(tmp_path):
    torch.save(weights(), path := tmp_path / "a.pth", _use_new_zipfile_serialization=False)
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(MienError, match="damaged"):
            read_weights(path)


def test_a_damaged_checkpoint_gives_weights_or_a_message(tmp_path):
    path, chance = tmp_path / "a.pth", random.Random(0)
    whole, refused = old_checkpoint(path, torch.ones(3, 2)), 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([chance.randrange(128)]) + whole[at + 1 :])
        try:
            assert read_weights(path)
        except MienError:
            refused += 1
    assert 0 < refused < len(whole)


def test_a_far_index_in_a_pickle_takes_no_memory(tmp_path):
    index = pickle.LONG_BINPUT + (2**24).to_bytes(4, "little")
    (tmp_path / "a.pkl").write_bytes(pickle.EMPTY_DICT + index + pickle.STOP)
    tracemalloc.start()
    found, (_, peak) = read_weights(tmp_path / "a.pkl"), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == {}
    assert peak < 2**24


class Calls:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("form", ["pickle", "zip", "old"])
def test_code_in_a_weights_file_is_not_run(tmp_path, form):
    path, stored = tmp_path / "a.pt", {"weight": Calls(type(tmp_path).mkdir, (tmp_path / "ran",))}
    if form == "pickle":
        path.write_bytes(pickle.dumps(stored, 2))
    else:
        torch.save(stored, path, _use_new_zipfile_serialization=form == "zip")
    with pytest.raises(MienError, match="runs no code"):
        read_weights(path)
    assert not (tmp_path / "ran").exists()
