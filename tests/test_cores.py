import numpy as np
import pytest
from serving import write_wav
from threadpoolctl import ThreadpoolController

import mien
from mien.cores import _openblas, one_blas_thread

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
