// Rearrange lists of pairs.
#include "team.cuh"

// The last of `count` ascending `starts` that is at most `position`.
INLINE Index owner_of(Index position, const Index* starts, Index count) {
    Index low = 0;
    while (count > 1) {
        Index half = count / 2;
        low += starts[low + half] <= position ? half : 0, count -= half;
    }
    return low;
}

// Copy the pairs of each row, which begin at its entry of `starts`, to its entry of `targets`.
__global__ void move_rows(
    const Index* starts, const Index* targets, Index rows, Index size, const unsigned* columns,
    const double* values, unsigned* new_columns, double* new_values
) {
    Index pair = thread_index();
    if (pair >= size) return;
    Index row = owner_of(pair, starts, rows), target = targets[row] + pair - starts[row];
    new_columns[target] = columns[pair], new_values[target] = values[pair];
}

// List pairs in an `order` that sorts their columns, and find where each of `width` + 1 starts.
__global__ void list_by_column(
    const Index* order, Index size, const Index* row_starts, Index rows, const unsigned* columns,
    const double* values, Index width, Index* starts, unsigned* places, double* new_values
) {
    Index entry = thread_index();
    if (entry < size)
        places[entry] = owner_of(order[entry], row_starts, rows),
        new_values[entry] = values[order[entry]];
    if (entry > width) return;
    Index low = 0, high = size;
    while (low < high) {
        Index middle = (low + high) / 2;
        if (columns[order[middle]] < entry) low = middle + 1;
        else high = middle;
    }
    starts[entry] = low;
}
