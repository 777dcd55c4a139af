// Rows that are read again and again, in chunks that each remember their part of a tally.
// A chunk is read again only if the pivot has passed one of its entries.
#include "grid.cuh"
#include "projections/threshold.cuh"

// True of any pivot in (below, above].
struct Memo {
    double below;
    double above;
    double count;
    double excess;  // Over `above`, and scaled.
};

// A span's `Survey` or `Tally`.
struct Part {
    double first;
    double second;
};

// A team takes a span of a row's chunks at a time, with a thread for each chunk's memo.
struct Cutting {
    Index rows;
    Index length;
    Index chunks;  // In a row.
    Index span;
    Index spans;  // In a row.
};

template <class T>
struct Bracket {
    T below, above, count;
    INLINE Bracket operator+(Bracket other) const {
        return {fmax(below, other.below), fmin(above, other.above), count + other.count};
    }
};

template <class T, int ITEMS, int WIDTH, int PACKET, bool SIGNED>
struct Chunks {
    using Chunk = Held<T, ITEMS, WIDTH, PACKET, SIGNED>;
    const T* x;
    Cutting cutting;
    Memo* memos;
    Part* parts;
    Team<WIDTH> team;

    // `work(span, row, first chunk, chunk count)`.
    template <class Work>
    INLINE void for_spans(Work work) const {
        for (Index span = team.index(); span < cutting.rows * cutting.spans; span += team.count()) {
            Index row = span / cutting.spans, first = (span - row * cutting.spans) * cutting.span;
            work(span, row, first, int(min(cutting.span, cutting.chunks - first)));
        }
    }

    INLINE Index start(Index row, Index chunk) const {
        return row * cutting.length + chunk * Chunk::CAPACITY;
    }

    INLINE Chunk read(Index row, Index chunk, bool is_needed = true) const {
        Chunk held = {};
        held.rank = team.rank();
        held.length = min(Index(Chunk::CAPACITY), cutting.length - chunk * Chunk::CAPACITY);
        if (is_needed) held.load(x + start(row, chunk), 1);
        return held;
    }

    // Start a chunk on its way to the cache, so that memory is busy while the one before is worked
    // on.
    INLINE void expect(Index row, Index chunk) const {
        Index at = chunk * Chunk::CAPACITY + team.rank() * ITEMS;
        if (at < cutting.length)
            asm volatile("prefetch.global.L2 [%0];" : : "l"(x + row * cutting.length + at));
    }

    INLINE unsigned members_saying(bool yes) const {
        return (__ballot_sync(team.lanes(), yes) & team.lanes()) >> team.first_lane();
    }

    INLINE void survey() const {
        for_spans([&](Index span, Index row, Index first, int count) {
            Survey<T> whole = {-T(INFINITE), 0};
            for (int member = 0; member < count; member++) {
                if (member + 1 < count) expect(row, first + member + 1);
                Survey<T> found = team.reduce(read(row, first + member).survey());
                if (member == team.rank())
                    memos[row * cutting.chunks + first + member] = {found.top, INFINITE, 0, 0};
                whole = whole + found;
            }
            if (team.rank() == 0) parts[span] = {whole.top, whole.sum};
        });
    }

    INLINE Memo memo_at(const Chunk& held, T pivot, double scale) const {
        Bracket<T> found = {-T(INFINITE), T(INFINITE), 0};
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            T height = held.heights[item];
            if (height >= pivot) found.above = fmin(found.above, height), found.count += 1;
            else found.below = fmax(found.below, height);
        }
        found = team.reduce(found);
        double excess = 0, base = found.above * scale;
#pragma unroll
        for (int item = 0; item < ITEMS; item++)
            if (held.heights[item] >= pivot)
                excess += fma(double(held.heights[item]), scale, -base);
        return {found.below, found.above, found.count, team.reduce(excess)};
    }

    // Tally the first `count` chunks of a span at the scaled `pivot`.
    INLINE void tally(
        Index span, Index row, Index first, int count, double pivot, double scale
    ) const {
        Memo *stored = memos + row * cutting.chunks + first + team.rank(),
             memo = {-INFINITE, INFINITE, 0, 0};
        if (team.rank() < count) memo = *stored;
        T bar = rounded_up<T>(fmax(pivot / scale, -0x1.fffffffffffffp1023));  // Above any mask.
        bool is_stale = team.rank() < count && !(memo.below < bar && bar <= memo.above);
        for (unsigned stale = members_saying(is_stale); stale; stale &= stale - 1) {
            int member = __ffs(stale) - 1;
            if (unsigned later = stale & (stale - 1)) expect(row, first + __ffs(later) - 1);
            Memo fresh = memo_at(read(row, first + member), bar, scale);
            if (member == team.rank()) *stored = memo = fresh;
        }
        double excess = memo.count ? memo.excess + memo.count * (memo.above * scale - pivot) : 0;
        Tally<double> whole = team.reduce(Tally<double>{memo.count, excess});
        if (team.rank() == 0) parts[span] = {whole.count, whole.excess};
    }

    // Merge a row's parts, starting from `sum`.
    template <class Threads, class Value>
    INLINE Value of_row(Threads& threads, Index row, Value sum) const {
        Value nothing = sum;
        for (Index span = threads.rank(); span < cutting.spans; span += threads.width()) {
            Part part = parts[row * cutting.spans + span];
            sum = sum + Value{part.first, part.second};
        }
        return threads.reduce(sum, nothing);
    }
};
