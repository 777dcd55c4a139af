// A cost matrix, dense or as lists of pairs, and the loop that reads it.
#include "team.cuh"

template <class T>
struct Costs {
    const T* values;
    const Index* begin;  // Null for a dense matrix.
    const Index* end;
    const unsigned* columns;
    Index width;
};

// Each column's terms, and the raw cost from which a pass has no use for a pair.
struct Filter {
    const double* offset;
    const double* weight;
    const double* limits;
};

// Rows cut into equal pieces, so that a few long ones still keep every warp busy.
struct Pieces {
    const Index* rows;
    Index count;
    Index per_row;
};

// `visit(is_below, column, excess)`, by the whole warp in step, for the pairs of one piece of a
// row.
template <class T, class Visit>
INLINE void read_piece(
    Costs<T> costs, Filter filter, Index row, Index piece, Index pieces, Visit visit
) {
    constexpr int AHEAD = 8, STRIDE = AHEAD * WARP;
    Index first = costs.begin ? costs.begin[row] : row * costs.width;
    Index length = costs.begin ? costs.end[row] - first : costs.width;
    Index step = (length + pieces * STRIDE - 1) / (pieces * STRIDE) * STRIDE,
          end = min((piece + 1) * step, length);
    for (Index start = piece * step; start < end; start += STRIDE) {
        T values[AHEAD];
        unsigned columns[AHEAD], below = 0;
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            Index at = start + i * WARP + threadIdx.x % WARP;
            values[i] = at < end ? __ldcs(costs.values + first + at) : T(INFINITE);
            columns[i] = at >= end     ? 0
                         : costs.begin ? __ldcs(costs.columns + first + at)
                                       : unsigned(at);
        }
#pragma unroll
        for (int i = 0; i < AHEAD; i++) below |= (values[i] < filter.limits[columns[i]]) << i;
        if (!__any_sync(ALL_LANES, below)) continue;
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            unsigned j = columns[i];
            bool is_below = below >> i & 1;
            // Rounded on its own, so that every pass sees the excess that the CPU would.
            visit(
                is_below, j,
                is_below ? __dmul_rn(filter.weight[j], values[i] - filter.offset[j]) : 0
            );
        }
    }
}

// A warp's piece is the one with its index. Returns false if there is none.
template <class T, class Visit>
INLINE bool read_own_piece(Costs<T> costs, Filter filter, Pieces pieces, Visit visit) {
    Index own = Team<WARP>().index();
    if (own >= pieces.count) return false;
    read_piece(
        costs, filter, pieces.rows[own / pieces.per_row], own % pieces.per_row, pieces.per_row,
        visit
    );
    return true;
}

// Doubles order like their bits, except that negative ones run backwards.
INLINE void lower_to(double* least, double value) {
    long long bits = __double_as_longlong(value);
    if (bits >= 0) atomicMin((long long*)least, bits);
    else atomicMax((unsigned long long*)least, (unsigned long long)bits);
}
