"""Refuse a job that cannot fit in memory, before the system kills the process."""

import psutil

_ALWAYS_FITS = 2**26  # Below this, asking the system costs more than the allocation.


def require_memory(size: int, purpose: str) -> None:
    """Raise MemoryError unless `size` more bytes are available."""
    if size > _ALWAYS_FITS and size > (available := psutil.virtual_memory().available):
        raise MemoryError(
            f"{purpose} needs {size / 2**30:,.1f} GiB, "
            f"but only {available / 2**30:,.1f} GiB of memory is available"
        )
