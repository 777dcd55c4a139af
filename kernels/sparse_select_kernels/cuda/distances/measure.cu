// From a screen's marks to pairs, and their distances from differences of coordinates, in float64.
#include "team.cuh"

struct Marks {
    const unsigned* bits;
    Index rows;
    Index words;   // In a row.
    Index pieces;  // Of a row; a warp takes each.
};

// `visit(row, word's index, word)`, by the whole warp in step. Returns false if it has no piece.
template <class Visit>
INLINE bool read_marks(Marks marks, Visit visit) {
    constexpr int AHEAD = 4;
    Team<WARP> warp;
    Index row = warp.index() / marks.pieces, step = (marks.words + marks.pieces - 1) / marks.pieces;
    Index first = warp.index() % marks.pieces * step, end = min(first + step, marks.words);
    if (row >= marks.rows) return false;
    for (Index start = first + warp.rank(); start - warp.rank() < end; start += AHEAD * WARP) {
        unsigned words[AHEAD];
        for (int i = 0; i < AHEAD; i++)
            words[i] =
                start + i * WARP < end ? marks.bits[row * marks.words + start + i * WARP] : 0;
        for (int i = 0; i < AHEAD; i++) visit(row, start + i * WARP, words[i]);
    }
    return true;
}

__global__ void count_marks(Marks marks, Index* counts) {
    Team<WARP> warp;
    int count = 0;
    bool has_piece = read_marks(marks, [&](Index, Index, unsigned word) { count += __popc(word); });
    count = warp.reduce(count);
    if (has_piece && warp.rank() == 0) counts[warp.index()] = count;
}

// Write each marked pair's row and column, given those of the screen.
__global__ void list_marks(
    Marks marks, const Index* starts, const unsigned* screened_rows, const unsigned* screened,
    unsigned* rows, unsigned* columns
) {
    Team<WARP> warp;
    Index size = warp.index() < marks.rows * marks.pieces ? starts[warp.index()] : 0;
    read_marks(marks, [&](Index row, Index at, unsigned word) {
        if (!__any_sync(ALL_LANES, word)) return;
        Index pair = size + sum_before(__popc(word));
        for (; word; word &= word - 1, pair++)
            rows[pair] = screened_rows[row], columns[pair] = screened[at * WARP + __ffs(word) - 1];
        size = __shfl_sync(ALL_LANES, pair, WARP - 1);
    });
}

// With `columns` null, the pairs are all `width` targets for each of `rows`.
template <class T, class U, int TEAM>
__global__ void measure(
    const T* __restrict__ candidates, const U* __restrict__ targets, int dimensions,
    const unsigned* rows, const unsigned* columns, Index width, Index size, int form, double* values
) {
    Team<TEAM, 1, true> team;
    Index pair = min(team.index(), size - 1);
    candidates += Index(rows[columns ? pair : pair / width]) * dimensions;
    targets += (columns ? columns[pair] : pair % width) * dimensions;
    double sum = 0;
#pragma unroll 8
    for (int axis = team.rank(); axis < dimensions; axis += TEAM) {
        double difference = double(candidates[axis]) - double(targets[axis]);
        sum = form == MANHATTAN ? sum + fabs(difference) : fma(difference, difference, sum);
    }
    sum = team.reduce(sum);
    if (form >= ARC) sum = (form == ARC ? EARTH_DIAMETER : 2) * asin(min(0.5 * sqrt(sum), 1.0));
    if (team.rank() == 0 && team.index() < size)
        values[pair] = form == EUCLIDEAN ? sqrt(sum) : form == HALF_SQUARED ? 0.5 * sum : sum;
}
