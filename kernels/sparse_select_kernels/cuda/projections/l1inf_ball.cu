// Projection onto the l1,inf ball.
//
// Every row with a positive level loses the same mass. A round draws the tangent of each row's
// level as a function of that mass, and then follows all tangents until the levels sum to the
// radius. Tangents lie below the levels, so the mass only grows, and ends once no count changes.
#include "projections/chunks.cuh"

struct Row {
    double level;  // Scaled. NaN spoils the row.
    double rate;   // How fast the level falls with the mass; 0 once it has reached 0.
    double count;
    double has_changed;
};

struct Matrix {
    double scale;
    double mass;
    double patience;  // Rounds left in which the mass may fail to grow; 0 when done.
};

constexpr double PATIENCE = 8;

struct Tangents {
    double total, rate, last_zero, dropped;
    INLINE Tangents operator+(Tangents other) const {
        return {
            total + other.total, rate + other.rate, fmax(last_zero, other.last_zero),
            dropped + other.dropped
        };
    }
};

// Follow the tangents until the levels sum to `radius`, and return the added mass. Correcting the
// levels, and not deriving them from the mass, keeps a tiny radius accurate beside large entries.
template <class Threads>
INLINE double lower_levels(
    Threads& threads, Row* rows, Index count, double radius, bool has_positive
) {
    double mass = 0, step = 0, last_zero = has_positive ? 0 : -INFINITE, total = INFINITE;
    for (bool has_cancelled = true;;) {
        Tangents nothing = {0, 0, -INFINITE, 0}, sum = nothing;
        for (Index i = threads.rank(); i < count; i += threads.width()) {
            double level = rows[i].level, rate = rows[i].rate, lowered = level - step * rate;
            if (rate == 0) continue;
            // Only rounding can take the last rows below 0, so those stay.
            if (lowered < 0 && level / rate < last_zero)
                rows[i].level = rows[i].rate = 0, sum.dropped = 1;
            else rows[i].level = lowered, sum = sum + Tangents{lowered, rate, lowered / rate, 0};
        }
        sum = threads.reduce(sum, nothing);
        if (!sum.dropped && !has_cancelled) return mass;
        double miss = fabs(sum.total - radius);
        has_cancelled = miss > radius && (sum.dropped || miss < total);
        total = miss, last_zero = sum.last_zero, step = (sum.total - radius) / sum.rate;
        mass += step;
    }
}

template <class T, int ITEMS, int WIDTH, int PACKET>
__global__ void __launch_bounds__(GRID_BLOCK, 1) project_l1inf_balls(
    double* board, const T* x, T* out, Cutting cutting, Index height, Memo* memos, Part* parts,
    Row* rows, Matrix* matrices, const double* radii, double radius
) {
    Grid grid = {board};
    Chunks<T, ITEMS, WIDTH, PACKET, true> chunks = {x, cutting, memos, parts};
    Index count = cutting.rows / height;
    double moving = 0;

    chunks.survey();
    grid.sync();
    grid.for_each(cutting.rows, cutting.spans, [&](auto& threads, Index row) {
        Survey<double> whole = chunks.of_row(threads, row, Survey<double>{0, 0});
        if (threads.rank() == 0) rows[row] = {whole.is_bad() ? NOT_A_NUMBER : whole.top, 1, 0, 1};
    });
    grid.sync();
    grid.for_each(count, height, [&](auto& threads, Index matrix) {
        Row* own = rows + matrix * height;
        Survey<double> tops = {0, 0};
        for (Index i = threads.rank(); i < height; i += threads.width())
            tops = tops + Survey<double>{own[i].level, own[i].level};
        tops = threads.reduce(tops);
        double wanted = radii ? radii[matrix] : radius, scale = 1, mass = 0;
        bool is_outside = tops.sum > wanted && wanted > 0;
        if (is_outside) scale = safe_scale<double>(tops.top);
        for (Index i = threads.rank(); i < height; i += threads.width())
            own[i].level *= tops.sum != tops.sum ? NOT_A_NUMBER : wanted > 0 ? scale : 0;
        if (is_outside) mass = lower_levels(threads, own, height, wanted * scale, true), moving = 1;
        if (threads.rank() == 0) matrices[matrix] = {scale, mass, is_outside ? PATIENCE : 0};
    });

    while (grid.reduce(moving)) {
        chunks.for_spans([&](Index span, Index row, Index first, int chunk_count) {
            Matrix now = matrices[row / height];
            if (now.patience)
                chunks.tally(span, row, first, chunk_count, fmax(rows[row].level, 0.0), now.scale);
        });
        grid.sync();
        grid.for_each(cutting.rows, cutting.spans, [&](auto& threads, Index row) {
            Tally<double> tally = chunks.of_row(threads, row, Tally<double>{0, 0});
            Matrix now = matrices[row / height];
            if (threads.rank() || !now.patience) return;
            double clipped_count =
                fmax(tally.count, 1.0);  // Rounding can lift a level past its top.
            double level = fmax(rows[row].level, 0.0) + (tally.excess - now.mass) / clipped_count;
            rows[row] = {
                level, 1 / clipped_count, clipped_count, double(clipped_count != rows[row].count)
            };
        });
        grid.sync();
        moving = 0;
        grid.for_each(count, height, [&](auto& threads, Index matrix) {
            Matrix now = matrices[matrix];
            if (!now.patience) return;
            Row* own = rows + matrix * height;
            Sums<2> sums = {};
            for (Index i = threads.rank(); i < height; i += threads.width())
                sums = sums + Sums<2>{own[i].has_changed, double(own[i].level > 0)};
            auto [changes, positive] = threads.reduce(sums).of;
            double step = lower_levels(
                threads, own, height, (radii ? radii[matrix] : radius) * now.scale, positive
            );
            double patience = changes ? now.patience - !(step > 0x1p-50 * now.mass) : 0;
            threads.sync();
            if (threads.rank() == 0) matrices[matrix] = {now.scale, now.mass + step, patience};
            moving += patience;
        });
    }

    chunks.for_spans([&](Index, Index row, Index first, int chunk_count) {
        T level = rows[row].level < 0 ? 0 : rows[row].level / matrices[row / height].scale;
        for (Index chunk = first; chunk < first + chunk_count; chunk++)
            chunks.read(row, chunk, level != 0)
                .store(out + chunks.start(row, chunk), 1, [&](T value) {
                    return clipped(value, level);
                });
    });
}
