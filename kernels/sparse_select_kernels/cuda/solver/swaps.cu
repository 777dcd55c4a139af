// For rows that are shut, the best exchange with an open one.
#include "solver/costs.cuh"

struct Subset {
    const int* servers;  // Columns x `units`: places among the members, or -1 if it cannot close.
    const double* paid;  // Columns x 2: the last unit's cost, and the reserve's.
    Index units;
    Index members;
    const double* loss;
    const double* tick;  // Reliefs are counted in whole ticks, whose sum does not depend on order.
};

struct Exit {
    double loss, member, gain;
    INLINE Exit operator+(Exit other) const {
        bool is_better = loss < other.loss || (loss == other.loss && member < other.member);
        return {
            is_better ? loss : other.loss, is_better ? member : other.member, gain + other.gain
        };
    }
};

// A block for each row, with a line of `reliefs` that is all zero between rows. Writes three lines:
// each row's gain, the least loss of a member once it is open, and that member.
template <class T>
__global__ void price_swaps(
    Costs<T> costs, Filter filter, const Index* rows, Index count, Subset subset, Index* reliefs,
    double* ends
) {
    Team<BLOCK> block;
    reliefs += blockIdx.x * subset.members;
    for (Index place = blockIdx.x; place < count; place += gridDim.x) {
        Exit best = {INFINITE, double(subset.members), 0};
        read_piece(
            costs, filter, rows[place], threadIdx.x / WARP, BLOCK / WARP,
            [&](bool is_below, Index j, double cost) {
                if (!is_below) return;
                double last = subset.paid[2 * j],
                       relief = subset.paid[2 * j + 1] - fmax(cost, last);
                best.gain += fmax(last - cost, 0.0);
                for (Index unit = 0; unit < subset.units && relief > 0; unit++) {
                    int member = subset.servers[j * subset.units + unit];
                    if (member >= 0)
                        atomicAdd(
                            (unsigned long long*)reliefs + member,
                            (unsigned long long)(relief / subset.tick[member])
                        );
                }
            }
        );
        __syncthreads();
        for (Index member = threadIdx.x; member < subset.members; member += BLOCK) {
            Index ticks = __ldcg(reliefs + member);
            if (ticks) reliefs[member] = 0;
            best =
                best + Exit{subset.loss[member] - ticks * subset.tick[member], double(member), 0};
        }
        best = block.reduce(best);
        if (threadIdx.x == 0)
            ends[place] = best.gain, ends[count + place] = best.loss,
            ends[2 * count + place] = best.member;
    }
}
