// Restarted Halpern ADMM, as in cpu/solver/admm.py, for a grid or for one block.
//
// A `Set` holds the pairs and the threads that share them. It has `rows`, `budget`, `coverage` and
// `two_norm`; `for_rows` and `for_columns`, which hand each to a team; and `sync`, `reduce` and
// `sum_over_rows` for all its threads. `along_row` and `along_column` take a function that only
// reads a `Pair`, and one that uses the result, so that loads overlap.
#include "team.cuh"

constexpr int MOST_NEWTON_STEPS = 200;  // They end by themselves; this only guards against cycles.

// A row's level as a line in the budget's price, exact while it stays in [low, high].
struct Line {
    double intercept;
    double slope;
    double low;
    double high;
};

struct Scalars {
    double rho_factor;  // Times a column's price scale, it is rho.
    double budget_price;
    double run;
    double age;
    double first_residual;
    double last_residual;
};

struct Iterate {
    double* state;
    double* anchor;
    double* levels;
    double* anchor_levels;
    double* norms;
    double* lines;  // Two `Line`s for each row: blocks read one set while they write the other.
    double* thresholds;
};

// Its cost is over its price scale.
struct Pair {
    Index at, row, column;
    double cost, price_scale;
};

struct Entry {
    double state, weight;
};

// Over a row or column: the entries above a level, and the nearest on either side of it.
struct Above {
    double moment = 0, mass = 0, low = -INFINITE, high = INFINITE;

    INLINE void add(double value, double weight, double level) {
        if (value > level)
            moment += weight * value, mass += weight, high = value < high ? value : high;
        else low = value > low ? value : low;
    }
    INLINE Above operator+(Above other) const {
        return {
            moment + other.moment, mass + other.mass, other.low > low ? other.low : low,
            other.high < high ? other.high : high
        };
    }
};

template <class Set>
struct Admm {
    Set& set;
    Iterate it;
    Scalars now;
    int side = 0;

    INLINE Line* lines(int which) const { return (Line*)it.lines + which * set.rows; }

    INLINE double row_step(double state, double level) const {
        return set.two_norm ? level * (state > 0 ? state : 0) : state < level ? state : level;
    }

    template <class Threads>
    INLINE Line fitted(Threads threads, Index i, double level) const {
        auto read = [&](Pair pair) { return Entry{it.state[pair.at], pair.price_scale}; };
        if (set.two_norm) {
            double squares = 0;
            set.along_row(threads, i, read, [&](Index, Entry entry) {
                squares += entry.state > 0 ? entry.state * entry.state : 0;
            });
            double length = sqrt(threads.reduce(squares)),
                   norm = now.rho_factor * set.common_scale() * length;
            level = norm > set.penalty(i) ? 1 - set.penalty(i) / norm : 0;
            if (threads.rank() == 0) it.norms[i] = level * length;
            return {level, 0, -INFINITE, INFINITE};
        }
        for (;;) {
            Above found;
            set.along_row(threads, i, read, [&](Index, Entry entry) {
                found.add(entry.state, entry.weight, level);
            });
            found = threads.reduce(found);
            if (found.mass > 0 || !(found.low > 1e-300)) {
                double inverse = found.mass > 0 ? 1 / (now.rho_factor * found.mass) : 0;
                return {
                    (now.rho_factor * found.moment - set.penalty(i)) * inverse,
                    set.charge(i) * inverse, found.low, found.high
                };
            }
            level = found.low * (1 - 0x1p-50);
        }
    }

    // The least price at which the lines' levels fit the budget.
    INLINE void find_budget_price() {
        double low = -1, high = INFINITE, &price = now.budget_price;
        for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
            auto [spent, rate, leave_top] =
                set.sum_over_rows(
                       [&](Index i) {
                           double slope = lines(side)[i].slope;
                           double level = lines(side)[i].intercept - slope * price;
                           double charged = slope > 0 && level > 0 ? (level < 1 ? level : 1) : 0;
                           return Sums<3>{
                               charged, level > 0 && level < 1 ? slope : 0, level < 1 ? 0 : slope
                           };
                       }
                ).of;
            double excess = spent - set.budget;
            if (fabs(excess) <= 1e-14 * set.budget || (excess < 0 && price == 0)) break;
            (excess > 0 ? low : high) = price;
            double guess = fmax(price + excess / rate, 0.0);
            if (guess == price) break;
            if (!(low < guess && guess < high))
                guess = high == INFINITE ? 2 * price + excess / leave_top
                                         : 0.5 * (fmax(low, 0.0) + high);
            if (!(low < guess && guess < high)) break;
            price = guess;
        }
    }

    // The row step. Only rows that leave their line's range are read again.
    INLINE void settle_levels() {
        bool has_budget = set.budget < INFINITE;
        for (int step = 0; step < MOST_NEWTON_STEPS; step++) {
            if (has_budget) find_budget_price();
            double changes = 0;
            set.for_rows([&](auto threads, Index i) {
                Line line = lines(side)[i];
                double level = clamped(line.intercept - line.slope * now.budget_price, 0, 1);
                int refits = has_budget ? 1 : MOST_NEWTON_STEPS;
                while (refits-- && !(line.low - 1e-15 <= level && level <= line.high + 1e-15)) {
                    line = fitted(threads, i, level), changes = 1;
                    level = clamped(line.intercept - line.slope * now.budget_price, 0, 1);
                }
                if (threads.rank() == 0) it.levels[i] = level, lines(1 - side)[i] = line;
            });
            side = 1 - side;
            if (!has_budget) return set.sync();
            if (!set.reduce(changes)) return;
        }
    }

    // The factor that takes rho part of the way to dual over primal movement.
    INLINE double rho_change() {
        Sums<2> sums = {};
        set.for_rows([&](auto threads, Index i) {
            set.along_row(
                threads, i,
                [&](Pair pair) {
                    double state = it.state[pair.at], anchor = it.anchor[pair.at];
                    double moved =
                        row_step(state, it.levels[i]) - row_step(anchor, it.anchor_levels[i]);
                    double rest = state - anchor - moved;
                    return Sums<2>{
                        pair.price_scale * moved * moved, pair.price_scale * rest * rest
                    };
                },
                [&](Index, Sums<2> own) { sums = sums + own; }
            );
        });
        auto [primal, dual] = set.reduce(sums).of;
        if (!(primal > 0 || dual > 0)) return 1;
        double change =
            clamped(pow(dual / primal, 0.5 * RHO_SMOOTHING), 1 / MAX_RHO_CHANGE, MAX_RHO_CHANGE);
        return 1 / RHO_RANGE < now.rho_factor * change && now.rho_factor * change < RHO_RANGE
                   ? change
                   : 1;
    }

    // Returns the factor by which thresholds shrink.
    INLINE double restart() {
        double change = now.age ? rho_change() : 1, inverse = 1 / change;
        now.rho_factor *= change;
        set.for_rows([&](auto threads, Index i) {
            double level = it.levels[i];
            set.along_row(
                threads, i, [&](Pair pair) { return it.state[pair.at]; },
                [&](Index at, double state) {
                    double taken = row_step(state, level);
                    it.state[at] = it.anchor[at] = taken + (state - taken) * inverse;
                }
            );
            if (set.two_norm && level > 0) level /= level + (1 - level) * inverse;
            threads.sync();
            if (threads.rank() == 0) it.levels[i] = it.anchor_levels[i] = level;
        });
        set.sync();
        return inverse;
    }

    // What the column step projects. `cost` is over the column's price scale.
    INLINE double reflected(double state, double level, double cost, double inverse_factor) const {
        return fma(-cost, inverse_factor, 2 * row_step(state, level) - state);
    }

    INLINE void column_step(double shrink) {
        double inverse_factor = 1 / now.rho_factor;
        set.for_columns([&](auto threads, Index j) {
            auto tally = [&](double level) {
                Above found;
                set.along_column(
                    threads, j,
                    [&](Pair pair) {
                        return reflected(
                            it.state[pair.at], it.levels[pair.row], pair.cost, inverse_factor
                        );
                    },
                    [&](Index, double value) { found.add(value, 1, level); }
                );
                return threads.reduce(found);
            };
            // One Newton step lands at or below the root, and the later ones only climb.
            Above found = tally(it.thresholds[j] * shrink);
            double least = fmax(found.low - set.coverage, -set.cap(j) * inverse_factor);
            double threshold = fmax((found.moment - set.coverage) / found.mass, least);
            for (bool has_crossed = threshold < found.low; has_crossed || threshold > found.high;
                 has_crossed = false) {
                found = tally(threshold);
                threshold = fmax((found.moment - set.coverage) / found.mass, threshold);
            }
            threads.sync();
            if (threads.rank() == 0) it.thresholds[j] = threshold;
        });
        set.sync();
    }

    // Step `reach` times the two steps' difference, then `pull` of the way to the anchor, and fit
    // the rows' lines to the new state. Returns the size of that difference.
    INLINE double advance(double reach, double pull) {
        double squares = 0, inverse_factor = 1 / now.rho_factor;
        set.for_rows([&](auto threads, Index i) {
            double level = it.levels[i];
            set.along_row(
                threads, i,
                [&](Pair pair) {
                    double state = it.state[pair.at];
                    double served = reflected(state, level, pair.cost, inverse_factor) -
                                    it.thresholds[pair.column];
                    double residual = (served > 0 ? served : 0) - row_step(state, level);
                    state += reach * residual;
                    return Entry{
                        state + pull * (it.anchor[pair.at] - state),
                        pair.price_scale * residual * residual
                    };
                },
                [&](Index at, Entry moved) { it.state[at] = moved.state, squares += moved.weight; }
            );
            Line line = fitted(threads, i, level);
            if (threads.rank() == 0) lines(side)[i] = line;
        });
        return sqrt(now.rho_factor * set.reduce(squares));
    }

    INLINE void begin() {
        set.for_rows([&](auto threads, Index i) {
            Line line = fitted(threads, i, it.levels[i]);
            if (threads.rank() == 0) lines(side)[i] = line;
        });
        set.sync();
    }

    // The first half of an iteration, after which the levels and prices are those to look at.
    INLINE void project() {
        settle_levels();
        column_step(now.run <= 0 ? restart() : 1);
    }

    INLINE void move() {
        now.run += 1, now.age += 1;
        // A run ends on a plain ADMM step, which damps the oscillation that reflections leave.
        bool is_last = now.last_residual < 0;
        double residual = advance(is_last ? 1 : 2, is_last ? 0 : 1 / (now.run + 1));
        if (now.run == 1) now.first_residual = residual;
        bool is_due =
            now.run >= SHORTEST_RUN &&
            (residual <= SUFFICIENT_DECAY * now.first_residual ||
             (now.last_residual < residual && residual <= NECESSARY_DECAY * now.first_residual) ||
             now.run >= LONGEST_RUN_SHARE * now.age);
        now.last_residual = is_due && !is_last ? -1 : residual;
        if (is_last) now.run = 0;
    }

    // Over the column's price scale.
    INLINE double price(Index j) const {
        return clamped(-it.thresholds[j] * now.rho_factor, 0, set.cap(j));
    }
};
