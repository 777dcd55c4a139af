// Passes over the rows of a cost matrix. None depends on the order in which warps run.
#include "solver/costs.cuh"

// Fold in each dense column's least cost, the negative of its greatest finite one, and how many are
// finite. A NaN makes the least -inf. A thread takes one column of every `slabs`-th row.
template <class T>
__global__ void summarise_columns(
    Costs<T> costs, const Index* rows, Index count, Index slabs, double* lowest,
    double* negated_highest, double* finite
) {
    Index j = thread_index() % costs.width, slab = thread_index() / costs.width;
    T low = INFINITE, high = -INFINITE;
    int found = 0;
    if (slab >= slabs) return;
#pragma unroll 8
    for (Index place = slab; place < count; place += slabs) {
        T cost = fmax(__ldcs(costs.values + __ldg(rows + place) * costs.width + j), -T(INFINITE));
        low = fmin(low, cost);
        if (cost < T(INFINITE)) high = fmax(high, cost), found++;
    }
    lower_to(lowest + j, low), lower_to(negated_highest + j, -high);
    atomicAdd(finite + j, double(found));
}

// Each piece's sum of `max(price - cost, 0)`, or of its squares.
template <class T>
__global__ void price_pieces(
    Costs<T> costs, Filter filter, Pieces pieces, const double* prices, bool squares, double* sums
) {
    Team<WARP> warp;
    double sum = 0;
    bool has_piece =
        read_own_piece(costs, filter, pieces, [&](bool is_below, unsigned j, double excess) {
            double surplus = is_below ? fmax(prices[j] - excess, 0.0) : 0;
            sum += squares ? surplus * surplus : surplus;
        });
    sum = warp.reduce(sum);
    if (has_piece && warp.rank() == 0) sums[warp.index()] = sum;
}

// Lower each entry of `lowered` to a row's `cost + share * (price - cost)`.
template <class T>
__global__ void lower_toward(
    Costs<T> costs, Filter filter, Pieces pieces, const double* shares, const double* prices,
    double* lowered
) {
    Index place = Team<WARP>().index() / pieces.per_row;
    read_own_piece(costs, filter, pieces, [&](bool is_below, unsigned j, double excess) {
        if (is_below) lower_to(lowered + j, excess + shares[place] * (prices[j] - excess));
    });
}

template <class T>
__global__ void count_below(Costs<T> costs, Filter filter, Pieces pieces, Index* counts) {
    Team<WARP> warp;
    int count = 0;
    bool has_piece = read_own_piece(costs, filter, pieces, [&](bool is_below, unsigned, double) {
        count += is_below;
    });
    count = warp.reduce(count);
    if (has_piece && warp.rank() == 0) counts[warp.index()] = count;
}

template <class T>
__global__ void gather_below(
    Costs<T> costs, Filter filter, Pieces pieces, const Index* starts, unsigned* columns,
    double* values
) {
    Team<WARP> warp;
    Index size = warp.index() < pieces.count ? starts[warp.index()] : 0;
    read_own_piece(costs, filter, pieces, [&](bool is_below, unsigned j, double excess) {
        unsigned writers = __ballot_sync(ALL_LANES, is_below);
        Index pair = size + __popc(writers & ((1u << warp.rank()) - 1));
        if (is_below) columns[pair] = j, values[pair] = excess;
        size += __popc(writers);
    });
}
