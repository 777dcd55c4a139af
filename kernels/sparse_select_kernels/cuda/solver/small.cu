// The tiny problems of a batch, a block each. A block only proposes levels and prices, once its own
// estimate of their gap is small enough; the host proves them.
#include "solver/admm.cuh"

constexpr double GAP_MARGIN = 0.9;

// The fields of a problem's line in the table.
enum Field { COSTS_AT, ROW_AT, COLUMN_AT, ROWS, WIDTH, BUDGET, HAS_2_NORM, TOL, MAX_ITER, FIELDS };

struct DenseSet {
    int rows, width;
    double budget;
    bool two_norm;
    double *costs, *caps, *penalties;  // All over the one price scale that the columns share.
    static constexpr double coverage = 1;
    Team<SMALL_BLOCK> all;

    INLINE double penalty(Index i) const { return penalties[i]; }
    INLINE double charge(Index) const { return 1; }
    INLINE double cap(Index j) const { return caps[j]; }
    INLINE double common_scale() const { return 1; }
    INLINE void sync() const { __syncthreads(); }

    template <class Value>
    INLINE Value reduce(Value value) const {
        return all.reduce(value);
    }

    // Rows are few, so each warp sums them for itself.
    template <class Term>
    INLINE auto sum_over_rows(Term term) const {
        return sum_of(Team<WARP>(), rows, term);
    }

    template <class Work>
    INLINE void for_rows(Work work) const {
        for (int i = threadIdx.x / SMALL_ROW_TEAM; i < rows; i += SMALL_BLOCK / SMALL_ROW_TEAM)
            work(Team<SMALL_ROW_TEAM>(), i);
    }

    template <class Work>
    INLINE void for_columns(Work work) const {
        for (int j = threadIdx.x; j < width; j += SMALL_BLOCK) work(Team<1>(), j);
    }

    INLINE Pair pair(int i, int j) const { return {i * width + j, i, j, costs[i * width + j], 1}; }

    template <class Threads, class Read, class Use>
    INLINE void along_row(Threads threads, int i, Read read, Use use) const {
#pragma unroll 2
        for (int j = threads.rank(); j < width; j += threads.width())
            use(i * width + j, read(pair(i, j)));
    }

    template <class Threads, class Read, class Use>
    INLINE void along_column(Threads, int j, Read read, Use use) const {
#pragma unroll 4
        for (int i = 0; i < rows; i++) use(i * width + j, read(pair(i, j)));
    }
};

struct Least {
    double value;
    INLINE Least operator+(Least other) const { return {fmin(value, other.value)}; }
};

using Solver = Admm<DenseSet>;

// The bound from the iterate's prices and its budget's price. The host's is no lower.
INLINE double bound_of(const DenseSet& set, const Solver& admm) {
    double income = 0, outlay = 0, budget_price = admm.now.budget_price;
    Least affordable = {1};
    set.for_rows([&](auto threads, int i) {
        double gain = 0;
        set.along_row(
            threads, i, [&](Pair pair) { return admm.price(pair.column) - pair.cost; },
            [&](Index, double surplus) {
                if (surplus > 0) gain += set.two_norm ? surplus * surplus : surplus;
            }
        );
        gain = threads.reduce(gain);
        if (set.two_norm) affordable = affordable + Least{set.penalty(i) / sqrt(gain)};
        else if (threads.rank() == 0) outlay += fmax(gain - set.penalty(i) - budget_price, 0.0);
    });
    set.for_columns([&](auto, int j) { income += admm.price(j); });
    double bound = set.reduce(income - outlay) - (budget_price ? budget_price * set.budget : 0);
    return set.two_norm ? bound * set.reduce(affordable).value : bound;
}

// Under the 2-norm the column step is feasible. Write its rows' norms, and return its objective.
INLINE double propose_norms(const DenseSet& set, const Solver& admm, double* norms) {
    double objective = 0, inverse_factor = 1 / admm.now.rho_factor;
    set.for_rows([&](auto threads, int i) {
        double squares = 0;
        set.along_row(
            threads, i,
            [&](Pair pair) {
                double point = admm.reflected(
                    admm.it.state[pair.at], admm.it.levels[i], pair.cost, inverse_factor
                );
                return Entry{
                    fmax(point - admm.it.thresholds[pair.column], 0.0),
                    pair.cost - set.cap(pair.column)
                };
            },
            [&](Index, Entry share) {
                squares += share.state * share.state, objective += share.state * share.weight;
            }
        );
        double norm = sqrt(threads.reduce(squares));
        if (threads.rank() == 0) norms[i] = norm, objective += set.penalty(i) * norm;
    });
    set.for_columns([&](auto, int j) { objective += set.cap(j); });
    return set.reduce(objective);
}

// Write the levels with those near 0 or 1 rounded there, and return their objective.
INLINE double propose_levels(const DenseSet& set, const Solver& admm, double snap, double* levels) {
    Sums<2> sums = {};
    for (int i = threadIdx.x; i < set.rows; i += SMALL_BLOCK) {
        double level = admm.it.levels[i];
        levels[i] = level = level >= 1 - snap ? 1 : level > snap ? level : 0;
        sums = sums + (level == 1 ? Sums<2>{1, 0} : Sums<2>{0, level});
    }
    auto [whole, fractional] = set.reduce(sums).of;
    double wanted = set.budget < INFINITE ? set.budget : whole + fractional, objective = 0;
    for (int i = threadIdx.x; i < set.rows; i += SMALL_BLOCK) {
        if (whole > wanted) levels[i] *= wanted / (whole + fractional);
        else if (0 < levels[i] && levels[i] < 1)
            levels[i] = fmin(levels[i] * (wanted - whole) / fractional, 1.0);
        objective += set.penalty(i) * levels[i];
    }
    set.sync();
    set.for_columns([&](auto, int j) {
        for (double left = 1, paid = -1; left > NEGLIGIBLE;) {
            double next = set.cap(j), supply = 1;
            for (int i = 0; i < set.rows; i++) {
                double cost = set.costs[i * set.width + j], level = levels[i];
                if (level && paid < cost && cost <= next)
                    supply = cost < next ? level : supply + level, next = cost;
            }
            objective += next * fmin(supply, left), left -= supply, paid = next;
        }
    });
    return set.reduce(objective);
}

// Fill in the set from the raw costs and terms. Start from even levels and each column's second
// cheapest cost. Returns the price scale, or NaN if a value is not ordinary.
template <class T>
INLINE double start(
    DenseSet& set, Iterate it, const T* costs, const double* weights, const double* outliers,
    const double* penalties, double rho_factor
) {
    double dearest = 0, price_scale = 0,
           level = (set.budget < INFINITE ? fmin(set.budget, double(set.rows)) : 1) / set.rows;
    for (int i = 0; i < set.rows; i++) {
        dearest = fmax(dearest, penalties[i]);
        if (!(0 <= penalties[i] && penalties[i] <= LARGEST_VALUE)) price_scale = NOT_A_NUMBER;
    }
    set.for_columns([&](auto, int j) {
        double lowest = outliers[j], second = INFINITE, highest = -INFINITE;
        if (!(0 <= weights[j] && weights[j] <= LARGEST_VALUE && lowest >= -LARGEST_VALUE))
            price_scale = NOT_A_NUMBER;
        for (int i = 0; i < set.rows; i++) {
            double cost = costs[i * set.width + j];
            second = fmin(second, fmax(lowest, cost)), lowest = fmin(lowest, cost),
            highest = fmax(highest, cost);
            if (!(fabs(cost) <= LARGEST_VALUE)) price_scale = NOT_A_NUMBER;
        }
        for (int i = 0; i < set.rows; i++)
            set.costs[i * set.width + j] = weights[j] * (costs[i * set.width + j] - lowest);
        set.caps[j] = fmin(
            weights[j] * (highest - lowest) + 2 * dearest, weights[j] * (outliers[j] - lowest)
        );
        it.thresholds[j] = fmin(weights[j] * (second - lowest), set.caps[j]);
        price_scale += it.thresholds[j] + 1e-3 * set.caps[j];
    });
    price_scale = set.reduce(price_scale) / set.width;
    if (price_scale == 0) price_scale = 1;
    set.for_columns([&](auto, int j) {
        double price = it.thresholds[j] / price_scale;
        set.caps[j] /= price_scale, it.thresholds[j] = -price / rho_factor;
        for (int pair = j; pair < set.rows * set.width; pair += set.width) {
            double gain = price - (set.costs[pair] /= price_scale);
            it.state[pair] = gain > 0 ? level + gain / rho_factor : 0;
        }
    });
    for (int i = threadIdx.x; i < set.rows; i += SMALL_BLOCK)
        it.levels[i] = level, set.penalties[i] = penalties[i] / price_scale;
    set.sync();
    return price_scale;
}

// The iterations, levels and prices start as zeros. A block works in its `room` doubles of shared
// memory if IS_SHARED, and else of `scratch`.
template <class T, bool IS_SHARED>
__global__ void __launch_bounds__(SMALL_BLOCK, 8) solve_small(
    const double* table, const T* costs, const double* weights, const double* outliers,
    const double* penalties, double* iterations, double* levels, double* prices, Index room,
    double* scratch
) {
    extern __shared__ double shared[];
    const double* own = table + Index(blockIdx.x) * FIELDS;
    double* memory = IS_SHARED ? shared : scratch + blockIdx.x * room;
    auto claim = [&](int count) { return (memory += count) - count; };
    int rows = own[ROWS], width = own[WIDTH], pairs = rows * width, most = own[MAX_ITER];
    DenseSet set = {rows,         width,        own[BUDGET], own[HAS_2_NORM] != 0,
                    claim(pairs), claim(width), claim(rows)};
    Iterate it = {claim(pairs), claim(pairs),    claim(rows), claim(rows),
                  claim(rows),  claim(8 * rows), claim(width)};
    Solver admm = {set, it, {set.two_norm ? SMALL_TWO_NORM_RHO : SMALL_RHO}};
    double* proposed = claim(rows);
    Index row = own[ROW_AT], column = own[COLUMN_AT];
    levels += row, prices += column;

    double price_scale = start(
        set, it, costs + Index(own[COSTS_AT]), weights + column, outliers + column, penalties + row,
        admm.now.rho_factor
    );
    if (price_scale != price_scale) return;
    double upper = INFINITE, lower = 0;
    admm.begin();
    for (int iteration = 1, look = min(SMALL_ROUND, most); iteration <= most;
         iteration++, admm.move()) {
        admm.project();
        if (iteration < look) continue;
        look = min(iteration + max(SMALL_ROUND, iteration / 6), most);
        if (threadIdx.x == 0) iterations[blockIdx.x] = iteration;
        if (double bound = bound_of(set, admm); bound > lower) {
            lower = bound;
            set.for_columns([&](auto, int j) { prices[j] = price_scale * admm.price(j); });
        }
        double objective = set.two_norm
                               ? propose_norms(set, admm, proposed)
                               : propose_levels(set, admm, SMALL_SNAP / iteration, proposed);
        if (objective < upper) {
            upper = objective;
            for (int i = threadIdx.x; i < rows; i += SMALL_BLOCK) levels[i] = proposed[i];
        }
        if (upper - lower <= GAP_MARGIN * own[TOL] * upper) return;
    }
}
