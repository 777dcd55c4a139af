// The capped simplex and the weighted l1 ball, a team to each row. cpu/projections/bounded.py has
// the method.
#include "team.cuh"

constexpr double LARGEST = 0x1.fffffffffffffp1023;

struct Bracket {
    double low, high, most;  // `most` is the sum at `low`, and NaN for a bad row.
    INLINE Bracket operator+(Bracket other) const {
        return {fmin(low, other.low), fmax(high, other.high), most + other.most};
    }
};

// `terms` has the caps or, if SIGNED, the weights. Those of a row start `term_step` after the last.
template <class T, int WIDTH, bool SIGNED>
__global__ void project_bounded(
    const T* x, T* out, Index count, Index length, const double* radii, double radius,
    const double* terms, Index term_step
) {
    Team<WIDTH> team;
    Index row = team.index();
    if (row >= count) return;
    x += row * length, out += row * length, terms += row * term_step;
    if (radii) radius = radii[row];
    auto height = [&](Index i) {
        double value = x[i];
        return SIGNED ? fabs(value) : -INFINITE < value ? fmax(value, LOWEST_HEIGHT) : value;
    };
    auto rate = [&](Index i) { return SIGNED ? terms[i] : 1.0; };
    auto cap = [&](Index i) { return SIGNED ? INFINITE : terms[i]; };
    auto full = [&](Index i) { return height(i) == -INFINITE ? 0.0 : fmin(cap(i), radius); };

    Bracket own = {SIGNED ? 0 : LARGEST, -INFINITE, 0};
    for (Index i = team.rank(); i < length; i += WIDTH) {
        double h = height(i), bad = h == -INFINITE ? 0 : h * 0;
        if (SIGNED) own = own + Bracket{0, rate(i) > 0 ? h / rate(i) : 0, rate(i) * h + bad};
        else own = own + Bracket{full(i) > 0 ? h - full(i) : INFINITE, h, full(i) + bad};
    }
    auto [low, high, most] = team.reduce(own);
    low -= fabs(low) * 0x1p-50, most = high < INFINITE ? most : NOT_A_NUMBER;
    double base = 0, t = SIGNED ? 0 : high;
    auto unclipped = [&](Index i) { return fma(-t, rate(i), fma(-base, rate(i), height(i))); };
    for (int search = 0; most > radius;) {
        Sums<2> sums = sum_of(team, length, [&](Index i) {
            double value = unclipped(i), slope = rate(i) * rate(i);
            return Sums<2>{
                rate(i) * clamped(value, 0, cap(i)), 0 <= value && value < cap(i) ? slope : 0
            };
        });
        double excess = sums.of[0] - radius, step = t + excess / sums.of[1];
        if (!(fabs(excess) > SEARCH_ROUNDING * radius)) break;
        (excess > 0 ? low : high) = t;
        if (step == t && fabs(excess) > LARGE_EXCESS * radius) step += copysign(t * 0x1p-52, excess);
        double next = step == t || (low < step && step < high) ? step : 0.5 * low + 0.5 * high;
        if (low < next && next < high) {
            t = next;
        } else {  // Where t dwarfs the results, a second search finds its missing digits.
            if (search++) break;
            double reach = fabs(t) * 0x1p-50;
            base = high - low <= reach ? high : t, reach += SIGNED ? 0 : radius;
            low = low - base - reach, high = fmin(high - base + reach, LARGEST), t = 0;
        }
    }

    bool is_valid = SIGNED ? most == most : (1 - CAP_SLACK) * radius <= most;
    for (Index i = team.rank(); i < length; i += WIDTH) {
        double size = clamped(unclipped(i), 0, cap(i)), given = x[i];
        if (SIGNED) size = most > radius ? copysign(size, given) : given;
        else if (!(most > radius)) size = full(i);
        out[i] = is_valid ? size : NOT_A_NUMBER;
    }
}
