"""The public `set_num_threads`."""

from sparse_select_kernels.cpu.runtime.threads import set_thread_count

from .._common.checks import positive_integer


def set_num_threads(count: int | None) -> None:
    """Use up to `count` threads; answers do not depend on it.

    None restores the default: the CPUs that the process's affinity and its container's quota allow,
    and at most `OMP_NUM_THREADS` or `NUMBA_NUM_THREADS`.
    """
    set_thread_count(None if count is None else positive_integer(count, "count"))
