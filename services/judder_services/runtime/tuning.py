"""Tunes the whole process. Only judder's own command does this: a program that imports judder is left as it is."""

import os

_HEAP_BLOCK_BYTES = 30 << 20  # just under 32 MiB, the most to which glibc raises its threshold


def tune_process() -> None:
    """Set up the maths libraries and the allocator. Call it before numpy or torch is imported."""
    # The matrices are small, idle threads spin, and a seed gives the same bundle only with the same number of threads.
    # The libraries read these as they load, and have no other way to be told in time.
    for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        os.environ.setdefault(variable, "1")
    # Once glibc has freed a block this large, it reuses smaller ones instead of faulting in new pages for each batch.
    # See the dynamic M_MMAP_THRESHOLD in mallopt(3).
    block = bytes(_HEAP_BLOCK_BYTES)
    del block


def set_scoring_threads(threads: int) -> None:
    """Let the networks use this many threads. It imports torch."""
    import torch

    torch.set_num_threads(threads)
