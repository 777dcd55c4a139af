// Newton's method on `sum max(height - threshold, 0) = radius`, and what each kind makes of it.
//
// A threshold is a `pivot` less a `lift`. The pivot is the nearest number above it, so the excess
// over the pivot is a sum of small positive terms, and a small radius survives large entries.
#include "projections/held.cuh"

INLINE float difference_up(float left, float right) { return __fsub_ru(left, right); }
INLINE double difference_up(double left, double right) { return __dsub_ru(left, right); }

template <class T>
INLINE T rounded_up(double value) {
    if constexpr (sizeof(T) == 4) return __double2float_ru(value);
    else return value;
}

// The power of two that keeps sums of numbers up to `size` finite.
template <class Real>
INLINE Real safe_scale(double size) {
    return size > (sizeof(Real) == 4 ? 0x1p80 : 0x1p960) ? 0x1p-48 : 1;
}

// The entries at or above a pivot: how many, and by how much in all.
template <class Real>
struct Tally {
    Real count;
    Real excess;
    INLINE Tally operator+(Tally other) const {
        return {count + other.count, excess + other.excess};
    }
};

// All but `scale` are in units of it.
template <class Real>
struct Search {
    Real scale, radius, lowest, top, pivot, lift, count, reversals;

    INLINE Search(Real highest, Real mean, double wanted, Index length, bool is_signed) {
        scale = safe_scale<Real>(is_signed ? fmin(wanted, double(highest)) : wanted);
        radius = wanted * scale, top = highest * scale;
        lowest = fmax(difference_up(top, radius), is_signed ? Real(0) : -Real(INFINITE));
        pivot = fmin(fmax(lowest, mean * scale - radius / Real(length)), top);
        lift = count = reversals = 0;
    }

    // Take the tally at `pivot`. Returns whether another is needed; if not, `lift` is final.
    INLINE bool step(Tally<Real> tally) {
        lift = (radius - tally.excess) / tally.count;
        Real next = fmin(fmax(difference_up(pivot, lift), lowest), top);
        // After the first step only rounding raises the count, and it could do so for ever.
        reversals += tally.count > count;
        bool is_moving = tally.count != count && next != pivot && reversals <= 4;
        count = tally.count, pivot = is_moving ? next : pivot;
        return is_moving;
    }
};

template <class T>
struct Cut {
    T pivot, lift, scale, unscale;
    T level;  // The threshold itself, unscaled and at least 0.

    template <class Real>
    INLINE Cut(Real at, Real by, Real unit, bool is_bad) {
        pivot = sizeof(Real) > sizeof(T) ? rounded_up<T>(at) : T(at);
        lift = is_bad ? T(NOT_A_NUMBER) : T(pivot - at + by);
        scale = unit, unscale = unit == 1 ? 1 : 0x1p48;
        level = is_bad ? lift : T(fmax(at - by, Real(0))) * unscale;
    }

    INLINE T kept(T height) const {
        T excess = fma(height, scale, -pivot) + lift;
        return excess < 0 ? 0 : excess * unscale;
    }
};

template <class T>
INLINE T clipped(T height, T level) {
    return height <= level ? height : level;
}

template <class T, int ITEMS, int WIDTH, int PACKET, bool SIGNED>
INLINE void store_cut(
    const Held<T, ITEMS, WIDTH, PACKET, SIGNED>& held, T* out, Index stride, Cut<T> cut, Index kind
) {
    bool is_inside = SIGNED && cut.level == 0;
    if (SIGNED && kind == CLIP)
        held.store(out, stride, [&](T height) { return clipped(height, cut.level); });
    else held.store(out, stride, [&](T height) { return is_inside ? height : cut.kept(height); });
}
