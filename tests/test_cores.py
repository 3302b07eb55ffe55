import os
import sys

import numpy as np
import pytest
from serving import write_wav
from threadpoolctl import ThreadpoolController

import mien
from mien.cores import _openblas, one_blas_thread, thread_pool

pytestmark = pytest.mark.skipif(not _openblas().info(), reason="This NumPy has no OpenBLAS.")


def threads():
    return {library["num_threads"] for library in _openblas().info()}


def test_openblas_has_one_thread_until_the_last_user_leaves():
    with ThreadpoolController().limit(limits=2, user_api="blas"):
        with one_blas_thread:
            with one_blas_thread:
                pass
            assert threads() == {1}
        assert threads() == {2}


def test_an_analysis_in_python_keeps_to_one_thread_and_restores_the_callers(tmp_path):
    during = []
    with ThreadpoolController().limit(limits=2, user_api="blas"):
        mien.analyze(
            write_wav(tmp_path / "a.wav", np.zeros(32000)), progress=lambda *_: during.append(threads())
        )
        assert during[0] == {1} and threads() == {2}


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems rank whole processes.")
def test_only_the_networks_threads_give_way():
    own = os.nice(0)
    assert thread_pool.__wrapped__().submit(os.nice, 0).result() == min(own + 4, 19)
    assert os.nice(0) == own


def test_the_networks_run_where_their_rank_cannot_be_changed(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(os, "nice", refuse)
    assert thread_pool.__wrapped__().submit(int, "1").result() == 1
