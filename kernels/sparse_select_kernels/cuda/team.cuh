// Threads that share a piece of work: part of a warp, a block, or the whole grid.
// `reduce` merges any struct that has a `+`, in a fixed order, and gives every thread the result.
#include "constants.cuh"

using Index = long long;
constexpr unsigned ALL_LANES = 0xffffffffu;
#define INLINE __device__ __forceinline__
#define INFINITE __longlong_as_double(0x7ff0000000000000LL)
#define NOT_A_NUMBER __longlong_as_double(0x7ff8000000000000LL)

INLINE Index thread_index() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }
INLINE Index thread_count() { return Index(gridDim.x) * blockDim.x; }
INLINE double clamped(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

template <int COUNT>
struct Sums {
    double of[COUNT];
    INLINE Sums operator+(Sums other) const {
        for (int i = 0; i < COUNT; i++) other.of[i] += of[i];
        return other;
    }
};

template <class Value>
INLINE Value shuffled(Value value, unsigned lanes, int distance) {
    unsigned words[sizeof(Value) / 4];
    memcpy(words, &value, sizeof(Value));
    for (unsigned& word : words) word = __shfl_xor_sync(lanes, word, distance);
    memcpy(&value, words, sizeof(Value));
    return value;
}

// WIDTH threads, interleaved with SIDE - 1 other teams. A team that spans warps must be the whole
// block. The teams of a warp reduce faster in LOCKSTEP, where all must make the same calls.
template <int WIDTH, int SIDE = 1, bool LOCKSTEP = false>
struct Team {
    static constexpr int SPAN = WIDTH * SIDE;

    INLINE int width() const { return WIDTH; }
    INLINE int rank() const { return threadIdx.x % SPAN / SIDE; }
    INLINE Index index() const { return thread_index() / SPAN * SIDE + threadIdx.x % SIDE; }
    INLINE Index count() const { return thread_count() / WIDTH; }
    INLINE int first_lane() const { return threadIdx.x % WARP / SPAN * SPAN; }

    INLINE unsigned lanes() const {
        if constexpr (LOCKSTEP || SPAN >= WARP) return ALL_LANES;
        else return ((1u << SPAN) - 1) << first_lane();
    }

    INLINE void sync() const {
        if constexpr (SPAN > WARP) __syncthreads();
        else __syncwarp(lanes());
    }

    // Whether a team that must keep in step with this one says yes. Its threads must agree.
    INLINE bool any_says(bool yes) const {
        if constexpr (SIDE == 1 && SPAN >= WARP) return yes;
        else return __any_sync(ALL_LANES, yes);
    }

    // The second parameter is for code that also takes a `Grid`.
    template <class Value>
    INLINE Value reduce(Value value, Value = {}) const {
        for (int distance = SIDE; distance < SPAN && distance < WARP; distance *= 2)
            value = value + shuffled(value, lanes(), distance);
        if constexpr (SPAN > WARP) {
            constexpr int PARTS = SPAN / WARP * SIDE, AT_ONCE = PARTS < WARP ? PARTS : WARP;
            __shared__ Value parts[PARTS];
            int lane = threadIdx.x % WARP;
            if (lane < SIDE) parts[threadIdx.x / WARP * SIDE + lane] = value;
            __syncthreads();
            value = parts[lane % AT_ONCE];
            for (int part = lane + WARP; part < PARTS; part += WARP) value = value + parts[part];
            __syncthreads();
            for (int distance = SIDE; distance < AT_ONCE; distance *= 2)
                value = value + shuffled(value, ALL_LANES, distance);
        }
        return value;
    }
};

// The sum of `term(i)` for each i below `count`, for all of `threads`.
template <class Threads, class Term>
INLINE auto sum_of(Threads&& threads, Index count, Term term) {
    decltype(term(0)) sum = {};
#pragma unroll 4
    for (Index i = threads.rank(); i < count; i += threads.width()) sum = sum + term(i);
    return threads.reduce(sum);
}

// The sum of `value` over the lanes before this one.
INLINE int sum_before(int value) {
    int sum = value;
    for (int distance = 1; distance < WARP; distance *= 2) {
        int earlier = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += threadIdx.x % WARP >= distance ? earlier : 0;
    }
    return sum - value;
}
