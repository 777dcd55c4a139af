// All threads of a cooperative launch as one team, so that a loop needs no help from the host.
#include "team.cuh"

struct Grid {
    static constexpr int SLOT = 4;  // Doubles that a block may put into a reduction.
    double* board;  // Zeros: a count of arrivals, padding, then two slots for each block.
    unsigned meetings = 0;

    INLINE Index width() const { return thread_count(); }
    INLINE Index rank() const { return thread_index(); }

    INLINE void sync() {
        unsigned long long* arrivals = (unsigned long long*)board;
        unsigned long long due = ++meetings * (unsigned long long)gridDim.x;
        __syncthreads();
        if (threadIdx.x == 0 && gridDim.x > 1) {
            __threadfence();
            atomicAdd(arrivals, 1ull);
            while (*(volatile unsigned long long*)arrivals < due) {
            }
            __threadfence();
        }
        __syncthreads();
    }

    // Also a barrier. `nothing` must leave any value unchanged when added to it.
    template <class Value>
    INLINE Value reduce(Value value, Value nothing = {}) {
        static_assert(sizeof(Value) <= SLOT * sizeof(double));
        Value* slots = (Value*)(board + SLOT * (SLOT + meetings % 2 * gridDim.x));
        value = Team<GRID_BLOCK>().reduce(value);
        if (threadIdx.x == 0) slots[blockIdx.x] = value;
        sync();
        for (int block = threadIdx.x % WARP; block < gridDim.x; block += WARP)
            nothing = nothing + slots[block];
        return Team<WARP>().reduce(nothing);
    }

    // `work(team, item)` for each item, by teams that suit items of `size` parts.
    template <class Work>
    INLINE void for_each(Index count, Index size, Work work) {
        auto share_among = [&](auto team) {
            for (Index item = team.index(); item < count; item += team.count()) work(team, item);
        };
        if (size == 1) share_among(Team<1>());
        else if (size <= 8 * WARP) share_among(Team<WARP>());
        else if (size <= 16 * GRID_BLOCK || count >= gridDim.x / 4) share_among(Team<GRID_BLOCK>());
        else
            for (Index item = 0; item < count; item++) work(*this, item);
    }
};
