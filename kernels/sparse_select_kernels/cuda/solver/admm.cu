// ADMM on a working set, for as many iterations as the host asks, in one launch.
#include "grid.cuh"
#include "solver/admm.cuh"

struct Layout {
    Index rows;
    Index width;
    const Index* row_start;
    const Index* row_order;  // Longest first.
    Index long_rows;         // These get a block each, and the others a smaller team.
    const unsigned* column;
    double* cost;
    double* price_scale;
    const Index* column_start;
    const Index* slot;          // The pair behind each entry of the index by column,
    const unsigned* entry_row;  // its row, which ascends within a column,
    double* entry_cost;         // and its cost.
    const double* column_scale;
    const double* cap;
    const double* penalty;
    const double* charge;  // 1 for the rows that count against the budget, else 0.
    double budget;
    double coverage;
    Index two_norm;
};

// A warp for each column. Fill in the layout, and the state that `prices` and the levels would have
// if they were optimal. Under the 2-norm, a row's level here is its norm.
__global__ void start_iterate(Layout layout, Iterate it, const double* prices, double rho_factor) {
    Team<WARP> warp;
    Index j = warp.index();
    if (j >= layout.width) return;
    double price_scale = layout.column_scale[j], rho = rho_factor * price_scale;
    if (warp.rank() == 0) it.thresholds[j] = -prices[j] / rho;
    for (Index entry = layout.column_start[j] + warp.rank(); entry < layout.column_start[j + 1];
         entry += WARP) {
        Index pair = layout.slot[entry], i = layout.entry_row[entry];
        double gain = fmax(prices[j] - layout.entry_cost[entry], 0.0),
               taken = gain > 0 ? it.levels[i] : 0;
        if (layout.two_norm)
            taken = fmin(it.levels[i] * gain / fmax(layout.penalty[i], 1e-300), 1.0);
        it.state[pair] = taken + gain / rho;
        layout.cost[pair] = layout.entry_cost[entry] /= price_scale;
        layout.price_scale[pair] = price_scale;
    }
}

// Copy the pairs that both sets hold; `was` gives each row's old place, or -1.
__global__ void carry_state(
    Layout old, Iterate earlier, Layout layout, Iterate it, const Index* was, double factor_ratio
) {
    Team<WARP> warp;
    for (Index i = thread_index(); i < layout.rows; i += thread_count())
        if (was[i] >= 0) it.levels[i] = earlier.levels[was[i]];
    Index j = warp.index();
    if (j >= layout.width) return;
    double ratio = factor_ratio * old.column_scale[j] / layout.column_scale[j];
    for (Index entry = layout.column_start[j] + warp.rank(); entry < layout.column_start[j + 1];
         entry += WARP) {
        Index row = was[layout.entry_row[entry]], low = old.column_start[j],
              high = old.column_start[j + 1];
        if (row < 0) continue;
        while (low < high) {
            Index middle = (low + high) / 2;
            if (old.entry_row[middle] < row) low = middle + 1;
            else high = middle;
        }
        bool is_held = low < old.column_start[j + 1] && old.entry_row[low] == row;
        double state = is_held ? earlier.state[old.slot[low]] : 0, level = earlier.levels[row];
        double taken = layout.two_norm ? level * fmax(state, 0.0) : fmin(state, level);
        it.state[layout.slot[entry]] = taken + (state - taken) * ratio;
    }
}

template <int ROW_TEAM, int COLUMN_TEAM>
struct ListedSet {
    static constexpr int AHEAD = 4;  // Pairs that a thread loads before it waits for any.
    const Layout& layout;
    Grid grid;
    Index rows;
    double budget, coverage;
    bool two_norm;
    Team<GRID_BLOCK> block;

    INLINE double penalty(Index i) const { return layout.penalty[i]; }
    INLINE double charge(Index i) const { return layout.charge[i]; }
    INLINE double cap(Index j) const { return layout.cap[j] / layout.column_scale[j]; }
    INLINE double common_scale() const { return layout.column_scale[0]; }
    INLINE void sync() { grid.sync(); }

    template <class Value>
    INLINE Value reduce(Value value) {
        return grid.reduce(value);
    }

    // Each block sums a few rows for itself sooner than the grid can sync.
    template <class Term>
    INLINE auto sum_over_rows(Term term) {
        return rows > 4 * GRID_BLOCK ? sum_of(grid, rows, term) : sum_of(block, rows, term);
    }

    template <class Work>
    INLINE void for_rows(Work work) const {
        for (Index at = blockIdx.x; at < layout.long_rows; at += gridDim.x)
            work(block, __ldg(layout.row_order + at));
        // Dealt across blocks, from the last, which have had the fewest long rows.
        Team<ROW_TEAM> team;
        Index turn = threadIdx.x / ROW_TEAM * gridDim.x + gridDim.x - 1 - blockIdx.x;
        for (Index at = layout.long_rows + turn; at < rows; at += team.count())
            work(team, __ldg(layout.row_order + at));
    }

    template <class Work>
    INLINE void for_columns(Work work) const {
        Team<COLUMN_TEAM> team;
        for (Index j = team.index(); j < layout.width; j += team.count()) work(team, j);
    }

    // `use(position, read(position))` for a thread's share of a range, with the reads batched.
    template <class Threads, class Read, class Use>
    INLINE static void batched(Threads threads, Index first, Index end, Read read, Use use) {
        for (Index start = first + threads.rank(); start < end; start += AHEAD * threads.width()) {
            decltype(read(start)) found[AHEAD];
#pragma unroll
            for (int i = 0; i < AHEAD; i++)
                found[i] =
                    read(start + i * threads.width() < end ? start + i * threads.width() : start);
#pragma unroll
            for (int i = 0; i < AHEAD; i++)
                if (start + i * threads.width() < end) use(start + i * threads.width(), found[i]);
        }
    }

    template <class Threads, class Read, class Use>
    INLINE void along_row(Threads threads, Index i, Read read, Use use) const {
        batched(
            threads, __ldg(layout.row_start + i), __ldg(layout.row_start + i + 1),
            [&](Index at) {
                return read(
                    Pair{
                        at, i, __ldg(layout.column + at), __ldg(layout.cost + at),
                        __ldg(layout.price_scale + at)
                    }
                );
            },
            use
        );
    }

    template <class Threads, class Read, class Use>
    INLINE void along_column(Threads threads, Index j, Read read, Use use) const {
        batched(
            threads, __ldg(layout.column_start + j), __ldg(layout.column_start + j + 1),
            [&](Index entry) {
                return read(
                    Pair{
                        __ldg(layout.slot + entry), __ldg(layout.entry_row + entry), j,
                        __ldg(layout.entry_cost + entry)
                    }
                );
            },
            use
        );
    }
};

// `ends` gets the scalars, then the levels (or row norms), then the prices.
template <int ROW_TEAM, int COLUMN_TEAM>
__global__ void __launch_bounds__(GRID_BLOCK, 1) iterate(
    double* board, Layout layout, Iterate it, Scalars scalars, int count, double* ends
) {
    ListedSet<ROW_TEAM, COLUMN_TEAM> set = {layout,        {board},         layout.rows,
                                            layout.budget, layout.coverage, bool(layout.two_norm)};
    Admm<ListedSet<ROW_TEAM, COLUMN_TEAM>> admm = {set, it, scalars};
    admm.begin();
    while (count--) admm.project(), admm.move();
    if (thread_index() == 0) *(Scalars*)ends = admm.now;
    double *levels = ends + sizeof(Scalars) / sizeof(double), *prices = levels + layout.rows;
    for (Index i = thread_index(); i < layout.rows; i += thread_count())
        levels[i] = set.two_norm ? it.norms[i] : it.levels[i];
    for (Index j = thread_index(); j < layout.width; j += thread_count())
        prices[j] = fmin(admm.price(j) * layout.column_scale[j], layout.cap[j]);
}
