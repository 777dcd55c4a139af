// Threshold projections of slices that fit in the registers of a block.
#include "projections/threshold.cuh"

template <class Real, class Slice>
INLINE Tally<Real> tally_at(const Slice& held, Real scale, Real pivot) {
    Tally<Real> tally = {0, 0};
#pragma unroll
    for (Real height : held.heights) {
        Real excess = fma(height, scale, -pivot);
        if (excess >= 0) tally.count += 1, tally.excess += excess;
    }
    return tally;
}

// Project along the middle axis of outer x `length` x `inner`, which has `count` slices. SIDE
// neighbouring slices share each load, and must be 1 if `inner` is.
template <class T, int ITEMS, int WIDTH, int SIDE, int PACKET, bool SIGNED>
__global__ void __launch_bounds__(WIDTH* SIDE > WARP ? WIDTH * SIDE : ROWS_BLOCK) project_rows(
    const T* x, T* out, Index count, int length, Index inner, const double* radii, double radius,
    Index kind
) {
    Team<WIDTH, SIDE, true> team;
    Index slice = team.index(), stride = SIDE == 1 ? 1 : inner;
    Index start = SIDE == 1 ? slice * length : slice / inner * length * inner + slice % inner;
    Held<T, ITEMS, WIDTH, PACKET, SIGNED> held;
    held.rank = team.rank(), held.length = slice < count ? length : 0;
    held.load(x + start, stride);
    if (radii && slice < count) radius = radii[slice];

    Survey<T> own = held.survey(), whole = team.reduce(own);
    Search<T> search(whole.top, whole.sum / (whole.UNIT * length), radius, length, SIGNED);
    bool is_bad = whole.is_bad(), is_moving = !is_bad;
    while (team.any_says(is_moving)) {
        Tally<T> tally = {0, 0};
        // In a sparse result, whole warps of a wide team hold nothing above the pivot.
        if (WIDTH <= WARP || own.top * search.scale >= search.pivot)
            tally = tally_at(held, search.scale, search.pivot);
        tally = team.reduce(tally);
        if (is_moving) is_moving = search.step(tally);
    }

    Cut<T> cut(search.pivot, search.lift, search.scale, is_bad);
    if constexpr (SIGNED && sizeof(T) == 4) {
        // A level far below the entries is the small difference of two large sums.
        bool is_low = 8 * search.pivot < search.top;
        if (team.any_says(is_low)) {
            double pivot = search.pivot, scale = search.scale;
            Tally<double> tally = team.reduce(tally_at(held, scale, pivot));
            if (is_low)
                cut = Cut<T>(pivot, (radius * scale - tally.excess) / tally.count, scale, is_bad);
        }
    }
    store_cut(held, out + start, stride, cut, kind);
}
