// A screen on the tensor cores, from points rounded to half precision.
//
// The distance of two points is at least that of their roundings, less how far each moved. Those
// moves are measured, and the products' own error is bounded, so the screen never misses a pair.
#include "team.cuh"

constexpr int GROUP = 8, PARTS = 4;  // A warp loads a GROUP of points, each in PARTS of 8 halves.
constexpr int ROW_TILES = PRODUCT_ROWS / 16, COLUMN_TILES = 8, TILE_WIDTH = COLUMN_TILES * GROUP;
constexpr float WIDEST_BAR = 1e30f;
// For any a and b, (a + b)^2 <= (1 + SPLIT) a^2 + (1 + 1 / SPLIT) b^2.
constexpr double SPLIT = 0x1p-10;

struct alignas(16) Halves {
    unsigned pairs[4];
};

INLINE unsigned to_half(double value, double& rounded) {
    unsigned short bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(fabs(value) < 0x1p-14 ? 0.0 : value));
    asm("cvt.f64.f16 %0, %1;" : "=d"(rounded) : "h"(bits));
    return bits;
}

// Add the product of 16 x 16 and 16 x 8 halves, spread over the warp in the hardware's layout.
INLINE void multiply(
    float (&sums)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1
) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, "
        "{%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
#endif
}

// Round the `count` points `chosen`, and pad them to `padded`. A pair is marked if its product is
// at least the sum of its `bars`. Targets come with squared `radii`, and are stored so that the
// sums which one lane holds belong to 64 neighbours in the panel.
template <class T>
__global__ void round_points(
    const T* points, Index dimensions, const unsigned* chosen, Index count, Index padded,
    const double* centre, double scale, const double* radii, unsigned* rounded, float* bars
) {
    Team<PARTS> team;
    Index at = team.index(), slot = at, steps = (dimensions + PRODUCT_STEP - 1) / PRODUCT_STEP;
    if (at >= padded) return;
    if (radii)
        slot =
            at / PANEL * PANEL + at % TILE_WIDTH / 2 * GROUP + at % PANEL / TILE_WIDTH * 2 + at % 2;
    Sums<2> sums = {};
    for (Index step = 0; step < steps; step++) {
        Halves halves = {};
        for (int i = 0; i < 8; i++) {
            Index axis = step * PRODUCT_STEP + team.rank() * 8 + i;
            double exact = at < count && axis < dimensions
                               ? (points[chosen[at] * dimensions + axis] - centre[axis]) * scale
                               : 0,
                   near;
            halves.pairs[i / 2] |= to_half(exact, near) << i % 2 * 16;
            sums = sums + Sums<2>{near * near, (exact - near) * (exact - near)};
        }
        ((Halves*)
             rounded)[(slot / GROUP * steps + step) * WARP + slot % GROUP * PARTS + team.rank()] =
            halves;
    }
    auto [norm, moved] = team.reduce(sums).of;
    double error = (dimensions + 32) * 0x1p-21, reach = (1 + 1 / SPLIT) * moved;
    if (radii && at < count)
        reach = sqrt(radii[at]) * scale + sqrt(moved), reach *= (1 + SPLIT) * reach;
    double bar = 0.5 * ((1 - error) * norm - (1 + error) * reach) - 0x1p-30;
    if (team.rank() == 0) bars[at] = at < count ? fmax(bar, -double(WIDEST_BAR)) : 4 * WIDEST_BAR;
}

// A warp takes PRODUCT_ROWS candidates and every `splits`-th panel, with all operands in registers.
// Blocks that run together share their panels in the cache.
__global__ void __launch_bounds__(PRODUCT_BLOCK) screen_by_products(
    const unsigned* candidates, const float* candidate_bars, Index rows, const unsigned* targets,
    const float* target_bars, Index panels, int steps, Index splits, unsigned* marks
) {
    Index row_blocks = gridDim.x / splits;
    Index first_row = (blockIdx.x % row_blocks * PRODUCT_BLOCK + threadIdx.x) / WARP * PRODUCT_ROWS;
    int lane = threadIdx.x % WARP, own_row = lane / PARTS, part = lane % PARTS;
    if (first_row >= rows) return;
    const Halves* __restrict__ left =
        (const Halves*)candidates + first_row / GROUP * steps * WARP + lane;
    float row_bars[2 * ROW_TILES];
    for (int group = 0; group < 2 * ROW_TILES; group++)
        row_bars[group] = candidate_bars[first_row + group * GROUP + own_row];

    for (Index panel = blockIdx.x / row_blocks; panel < panels; panel += splits) {
        unsigned long long misses[2 * ROW_TILES] = {};
#pragma unroll 1
        for (int tile = PANEL / TILE_WIDTH - 1; tile >= 0; tile--) {
            const Halves* __restrict__ right =
                (const Halves*)targets +
                (panel * PANEL + tile * TILE_WIDTH) / GROUP * steps * WARP + lane;
            const float* __restrict__ bars =
                target_bars + panel * PANEL + part * TILE_WIDTH + tile * 2 * COLUMN_TILES;
            float sums[ROW_TILES][COLUMN_TILES][4];
#pragma unroll
            for (int n = 0; n < COLUMN_TILES; n++) {
                float2 pair = ((const float2*)bars)[n];
                for (int m = 0; m < ROW_TILES; m++)
                    for (int i = 0; i < 4; i++)
                        sums[m][n][i] = -row_bars[2 * m + i / 2] - (i % 2 ? pair.y : pair.x);
            }
#pragma unroll 1
            for (int step = 0; step < steps; step++) {
                Halves a[2 * ROW_TILES], b[COLUMN_TILES];
                for (int n = 0; n < COLUMN_TILES; n++) b[n] = right[(n * steps + step) * WARP];
                for (int group = 0; group < 2 * ROW_TILES; group++)
                    a[group] = left[(group * steps + step) * WARP];
#pragma unroll
                for (int k = 0; k < 4; k += 2)
#pragma unroll
                    for (int m = 0; m < ROW_TILES; m++)
#pragma unroll
                        for (int n = 0; n < COLUMN_TILES; n++) {
                            const unsigned *upper = a[2 * m].pairs + k,
                                           *lower = a[2 * m + 1].pairs + k;
                            multiply(
                                sums[m][n], upper[0], lower[0], upper[1], lower[1], b[n].pairs[k],
                                b[n].pairs[k + 1]
                            );
                        }
            }
#pragma unroll
            for (int group = 0; group < 2 * ROW_TILES; group++) {
                unsigned signs = 0;
#pragma unroll
                for (int bit = 2 * COLUMN_TILES - 1; bit >= 0; bit--)
                    signs = __funnelshift_l(
                        __float_as_uint(sums[group / 2][bit / 2][group % 2 * 2 + bit % 2]), signs, 1
                    );
                misses[group] = misses[group] << 2 * COLUMN_TILES | signs;
            }
        }
#pragma unroll
        for (int group = 0; group < 2 * ROW_TILES; group++) {
            Index row = first_row + group * GROUP + own_row;
            if (row < rows)
                __stcs(
                    (unsigned long long*)marks + (row * panels + panel) * PARTS + part,
                    ~misses[group]
                );
        }
    }
}
