"""Refuse a job that cannot fit in memory, before the system kills the process."""

from contextlib import suppress
from pathlib import Path

import psutil

_ALWAYS_FITS = 2**26  # Below this, asking the system costs more than the allocation.

# A container's limit, its use, and the part of that which is cached files; cgroups 2, then 1.
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = (
    ("memory.max", "memory.current", "memory.stat", ("active_file", "inactive_file")),
    (
        "memory/memory.limit_in_bytes",
        "memory/memory.usage_in_bytes",
        "memory/memory.stat",
        ("total_active_file", "total_inactive_file"),
    ),
)


def available_memory() -> int:
    """In bytes. psutil knows only the host's, so a container's limit is read here."""
    available = psutil.virtual_memory().available
    for limit, use, statistics, cached in _CGROUP_FILES:
        with suppress(OSError, ValueError):  # There is no such file, or the limit is "max".
            free = int((_CGROUP / limit).read_text()) - int((_CGROUP / use).read_text())
            sizes = dict(map(str.split, (_CGROUP / statistics).read_text().splitlines()))
            available = min(available, free + sum(int(sizes.get(name, 0)) for name in cached))
    return available


def require_memory(size: int, purpose: str) -> None:
    """Raise MemoryError unless `size` more bytes are available."""
    if size > _ALWAYS_FITS and size > (available := available_memory()):
        raise MemoryError(
            f"{purpose} needs {size / 2**30:,.1f} GiB, "
            f"but only {available / 2**30:,.1f} GiB of memory is available"
        )
