// From levels to the best assignment that they allow: a thread walks each column's sorted pairs.
#include "team.cuh"

struct Columns {
    const Index* starts;
    const unsigned* places;
    const double* values;
};

struct Terms {
    const double* offset;
    const double* weight;
    const double* outlier;
    const double* limits;
};

struct Served {
    Index taken;
    double spent, left, cost;
};

// With `starts` null, write what each column takes and pays. Else write its entries from there on.
// `totals` has a line each of excess costs, unmet coverage and marginal costs.
__global__ void assign_columns(
    Columns listed, Index width, Terms terms, double coverage, bool two_norm, const double* levels,
    const Index* starts, Index* counts, double* totals, Index* places, double* shares
) {
    Index j = thread_index();
    if (j >= width || (starts && !counts[j])) return;
    double offset = terms.offset[j], weight = terms.weight[j], outlier = terms.outlier[j] - offset;
    double limit = fmin(terms.limits[j] - offset, outlier);
    Index first = listed.starts[j], waiting = listed.starts[j + 1] - first;
    auto cost_of = [&](Index unit) {
        return unit < waiting ? listed.values[first + unit] - offset : INFINITE;
    };
    auto level_of = [&](Index unit) { return levels[listed.places[first + unit]]; };
    Served served = {0, 0, coverage, 0};
    auto take = [&](Index unit, double share) {
        served.spent += share * cost_of(unit);
        if (starts)
            places[starts[j] + unit] = listed.places[first + unit],
                               shares[starts[j] + unit] = share;
    };

    if (two_norm) {  // A row's share is its supply times price - cost.
        double slopes = 0;
        for (; cost_of(served.taken) < outlier; served.taken++) {
            double supplied = slopes * (cost_of(served.taken) - served.cost);
            if (supplied >= served.left) break;
            served.left -= supplied, served.cost = cost_of(served.taken),
                                     slopes += level_of(served.taken);
        }
        double rise = fmin(served.left / slopes, fmax(limit, 0.0) - served.cost);
        for (Index unit = 0; unit < served.taken; unit++)
            take(unit, level_of(unit) * (served.cost - cost_of(unit) + rise));
        served.left -= served.taken ? slopes * rise : 0, served.cost += rise;
    } else {
        for (; served.left > NEGLIGIBLE * coverage && cost_of(served.taken) < outlier;
             served.taken++) {
            double share = fmin(level_of(served.taken), served.left);
            take(served.taken, share);
            served.left -= share, served.cost = cost_of(served.taken);
        }
    }
    if (starts) return;
    if (!(served.left > NEGLIGIBLE * coverage)) served.left = 0;
    if (served.left && limit != outlier)
        served.taken = 0, served.spent = 0;  // It needs other pairs.
    else if (served.left && outlier < INFINITE)
        served = {served.taken, served.spent + served.left * outlier, 0, outlier};
    counts[j] = served.taken, totals[j] = weight * served.spent, totals[width + j] = served.left;
    totals[2 * width + j] = served.left ? INFINITE : weight * served.cost;
}
