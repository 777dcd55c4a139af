// Projection onto a non-negative max-heap: the CPU's pooling, for a level of the forest at a time.
// A block works on `side` slices, and its other threads share each level's nodes.
#include "projections/threshold.cuh"

constexpr int EMPTY = -1, IS_HUGE = 1, IS_BAD = 2;

// Nodes go by their position in breadth-first order, in which a node's children are neighbours.
struct Forest {
    const int* nodes;
    const int* parents;
    const int* child_start;
    const int* level_start;
    Index levels;
    Index length;
};

// The block of nodes that starts at one, and its place in a pairing heap of such blocks.
struct Node {
    double mean;
    int size, below, first, sibling;
};

struct Blocks {
    Node* all;
    int stride;

    INLINE Node& operator[](int position) const { return all[Index(position) * stride]; }

    INLINE int meld(int one, int other) const {
        if (one == EMPTY || other == EMPTY) return max(one, other);
        bool is_first = (*this)[one].mean >= (*this)[other].mean;
        int top = is_first ? one : other, under = is_first ? other : one;
        (*this)[under].sibling = (*this)[top].first, (*this)[top].first = under;
        return top;
    }

    // The heap of a list of heaps. Melding in pairs, then back to front, makes it logarithmic.
    INLINE int meld_list(int one) const {
        int pairs = EMPTY, heap = EMPTY;
        while (one != EMPTY) {
            int other = (*this)[one].sibling,
                following = other == EMPTY ? EMPTY : (*this)[other].sibling;
            int pair = meld(one, other);
            (*this)[pair].sibling = pairs, pairs = pair, one = following;
        }
        while (pairs != EMPTY) {
            int following = (*this)[pairs].sibling;
            heap = meld(heap, pairs), pairs = following;
        }
        return heap;
    }

    INLINE void pool(int position, double total, int first_child, int last_child) const {
        int heap = EMPTY, size = 1;
        // A block that will be clipped to 0 cannot lift an ancestor above 0.
        for (int child = first_child; child < last_child; child++)
            if ((*this)[child].mean > 0) heap = meld(heap, child);
        while (heap != EMPTY) {
            Node top = (*this)[heap];
            if (!(top.mean * size > total)) break;
            total += top.mean * top.size, size += top.size;
            heap = meld(meld_list(top.first), top.below);
        }
        (*this)[position] = {size == 1 ? total : total / size, size, heap, EMPTY, EMPTY};
    }
};

// `visit(position)` for this thread's nodes, a level at a time, from the roots or from the leaves.
template <class Visit>
INLINE void by_levels(Forest forest, int side, bool is_downward, bool is_idle, Visit visit) {
    int width = blockDim.x / side;
    for (int step = 0; step < forest.levels; step++) {
        int level = is_downward ? step : forest.levels - 1 - step,
            end = is_idle ? 0 : forest.level_start[level + 1];
        for (int position = forest.level_start[level] + threadIdx.x / side; position < end;
             position += width)
            visit(position);
        if (width > 1) __syncthreads();
    }
}

template <class T>
__global__ void project_max_heaps(
    const T* x, T* out, Index count, Index inner, Forest forest, int side, double* scratch
) {
    __shared__ int troubles[1024];
    int own = threadIdx.x % side;
    Blocks blocks = {(Node*)scratch + blockIdx.x * forest.length * side + own, side};
    for (Index first = Index(blockIdx.x) * side; first < count; first += Index(gridDim.x) * side) {
        Index slice = first + own, start = slice / inner * forest.length * inner + slice % inner;
        bool is_idle = slice >= count;
        __syncthreads();
        troubles[threadIdx.x] = 0;
        __syncthreads();
        for (Index node = threadIdx.x / side; node < forest.length && !is_idle;
             node += blockDim.x / side) {
            double size = fabs(x[start + node * inner]);
            if (!(size < INFINITE) || safe_scale<double>(size) != 1)
                atomicOr(troubles + own, size < INFINITE ? IS_HUGE : IS_BAD);
        }
        __syncthreads();
        double scale = troubles[own] & IS_BAD ? NOT_A_NUMBER
                       : troubles[own]        ? safe_scale<double>(INFINITE)
                                              : 1,
               unscale = 1 / scale;

        by_levels(forest, side, false, is_idle, [&](int position) {
            double value = scale * x[start + forest.nodes[position] * inner];
            blocks.pool(
                position, value, forest.child_start[position], forest.child_start[position + 1]
            );
        });
        // An absorbed block had a larger mean than its absorber, so a running minimum finds both.
        by_levels(forest, side, true, is_idle, [&](int position) {
            int parent = forest.parents[position];
            double mean = blocks[position].mean;
            if (parent != EMPTY && blocks[parent].mean < mean)
                blocks[position].mean = mean = blocks[parent].mean;
            out[start + forest.nodes[position] * inner] = unscale * (mean < 0 ? 0 : mean);
        });
    }
}

// Give each node along the last axis the highest node of its block of equal values.
template <class T>
__global__ void label_blocks(const T* z, Index* labels, Index count, Forest forest, int side) {
    Index slice = Index(blockIdx.x) * side + threadIdx.x % side;
    z += slice * forest.length, labels += slice * forest.length;
    by_levels(forest, side, true, slice >= count, [&](int position) {
        int node = forest.nodes[position], above = forest.parents[position];
        int parent = above == EMPTY ? node : forest.nodes[above];
        labels[node] = parent != node && z[parent] == z[node] ? labels[parent] : node;
    });
}
