"""Mergeable max-heaps in flat arrays.

A heap is the index of its top item. `first[item]` starts the list of heaps below an item, and
`sibling` links that list. Melding takes constant time, and removal amortised logarithmic time.
Each array ends with a spare item, which EMPTY indexes, whose key is -inf: melding needs no branch.
"""

from ...records import Array
from ..runtime.jit import inlined

EMPTY = -1


@inlined
def meld(one: int, other: int, keys: Array, first: Array, sibling: Array) -> int:
    """Return the union of two heaps."""
    is_first = keys[one] >= keys[other]
    top, under = one if is_first else other, other if is_first else one
    sibling[under] = first[top]
    first[top] = first[top] if under == EMPTY else under
    return top


@inlined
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
