import platform
import subprocess
import sys

import pytest

PAGE_FAULTS = """
import resource, sys
from mien.heap import keep_freed_memory
if sys.argv[1:]:
    keep_freed_memory()
b"1" * 50_000_000
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(4):
    b"1" * 50_000_000
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It sets glibc's malloc.")
def test_freed_memory_is_used_again_without_new_pages():
    usual, kept = (
        int(subprocess.check_output([sys.executable, "-c", PAGE_FAULTS, *keep])) for keep in ([], ["keep"])
    )
    assert kept < usual / 10
