"""Mergeable max-heaps in flat arrays.

A heap is the index of its top item. `first[item]` starts the list of heaps below an item, and
`sibling` links that list. Melding takes constant time, and removal amortised logarithmic time.
"""

from sparse_select_kernels.cpu.jit import Array, subroutine

EMPTY = -1


@subroutine
def meld(one: int, other: int, keys: Array, first: Array, sibling: Array) -> int:
    """Return the union of two heaps."""
    if one == EMPTY:
        return other
    if other == EMPTY:
        return one
    if keys[one] < keys[other]:
        one, other = other, one
    sibling[other] = first[one]
    first[one] = other
    return one


@subroutine
def remove_top(top: int, keys: Array, first: Array, sibling: Array) -> int:
    """Return the heap without its top item."""
    # Melding in pairs, then back to front, is what makes the cost logarithmic.
    pairs = EMPTY
    one = first[top]
    while one != EMPTY:
        other = sibling[one]
        following = EMPTY if other == EMPTY else sibling[other]
        pair = meld(one, other, keys, first, sibling)
        sibling[pair] = pairs
        pairs, one = pair, following

    heap = EMPTY
    while pairs != EMPTY:
        following = sibling[pairs]
        heap = meld(heap, pairs, keys, first, sibling)
        pairs = following
    return heap
