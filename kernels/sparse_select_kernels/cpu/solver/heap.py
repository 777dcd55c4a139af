"""A binary min-heap in two flat arrays, for partial sorts.

A short one is left unordered and searched, which has no branch to mispredict.
"""

from ...records import Array
from ..runtime.jit import hot_subroutine

_SHORT = 12


@hot_subroutine
def _sink(keys: Array, items: Array, place: int, size: int) -> None:
    key, item = keys[place], items[place]
    child = 2 * place + 1
    while child < size:
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[place], items[place] = keys[child], items[child]
        place, child = child, 2 * child + 1
    keys[place], items[place] = key, item


@hot_subroutine
def heapify(keys: Array, items: Array, size: int) -> None:
    for place in range(size // 2 - 1 if size > _SHORT else -1, -1, -1):
        _sink(keys, items, place, size)


@hot_subroutine
def pop(keys: Array, items: Array, size: int) -> tuple[float, int]:
    """Remove the least key of a heap of `size` entries; the caller counts them."""
    least, key = 0, keys[0]
    for place in range(1, size if size <= _SHORT else 0):
        least, key = (place if keys[place] < key else least), min(keys[place], key)
    item = items[least]
    keys[least], items[least] = keys[size - 1], items[size - 1]
    if size > _SHORT + 1:
        _sink(keys, items, least, size - 1)
    return key, item
