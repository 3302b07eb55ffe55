"""Settings of glibc's malloc, which trade memory against time (see `man mallopt`)."""

import ctypes
import platform

# glibc would come to put blocks of up to 32 MB on the heap, where their holes add up over a long recording,
# since the small free blocks that it caches keep neighbouring holes from joining.
FLAT_HEAP = {
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
    "MALLOC_MMAP_THRESHOLD_": "4000000",
    "MALLOC_TRIM_THRESHOLD_": "32000000",
}
# With a heap for each thread, it would keep the tens of megabytes that loading a graph leaves free. But
# threads that allocate all the time, as openSMILE's do, queue for a shared heap.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h


def keep_freed_memory() -> None:
    """Have this process reuse the memory that it frees, and never hand it back to the system.

    Each training step frees its activations. Handed back, they are cleared page by page for the next step.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, -1)
