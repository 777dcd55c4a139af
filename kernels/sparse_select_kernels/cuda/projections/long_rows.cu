// Threshold projections of contiguous slices that no block can hold.
#include "projections/chunks.cuh"

// A `Search<double>`, and the stage that it is in.
struct LongRow {
    double scale;
    double radius;
    double lowest;
    double top;
    double pivot;
    double lift;
    double count;
    double reversals;
    double stage;
};

constexpr double BAD = -1, DONE = 0, EXACT = 1, SAMPLED = 2;
constexpr double LEAST_SAMPLED_SPAN = 4, LEAST_SAMPLED_COUNT = 1000, SAMPLE_SETTLED = 0.02;

// One step on a sample, which is the first chunk of each span. Returns whether another would pay.
INLINE bool step_roughly(Search<double>& search, Tally<double> sample, double ratio) {
    if (sample.count < LEAST_SAMPLED_COUNT) return false;
    double before = search.count;
    bool is_moving = search.step({ratio * sample.count, ratio * sample.excess});
    return is_moving && fabs(search.count - before) > SAMPLE_SETTLED * search.count;
}

template <class T, int ITEMS, int PACKET, bool SIGNED>
__global__ void __launch_bounds__(GRID_BLOCK, 1) project_long_rows(
    double* board, const T* x, T* out, Cutting cutting, Memo* memos, Part* parts, LongRow* rows,
    const double* radii, double radius, Index kind
) {
    Grid grid = {board};
    Chunks<T, ITEMS, WARP, PACKET, SIGNED> chunks = {x, cutting, memos, parts};
    auto search_of = [&](Index row) -> Search<double>& { return *(Search<double>*)(rows + row); };

    chunks.survey();
    grid.sync();
    grid.for_each(cutting.rows, cutting.spans, [&](auto& threads, Index row) {
        Survey<double> whole = chunks.of_row(threads, row, Survey<double>{-INFINITE, 0});
        if (threads.rank()) return;
        double mean = whole.sum / (whole.UNIT * cutting.length);
        search_of(row) =
            Search<double>(whole.top, mean, radii ? radii[row] : radius, cutting.length, SIGNED);
        rows[row].stage = whole.is_bad()                      ? BAD
                          : cutting.span < LEAST_SAMPLED_SPAN ? EXACT
                                                              : SAMPLED;
    });
    grid.sync();

    for (double moving = 1; moving; moving = grid.reduce(moving)) {
        chunks.for_spans([&](Index span, Index row, Index first, int count) {
            LongRow now = rows[row];
            if (now.stage > DONE)
                chunks.tally(
                    span, row, first, now.stage == EXACT ? count : 1, now.pivot, now.scale
                );
        });
        grid.sync();
        moving = 0;
        grid.for_each(cutting.rows, cutting.spans, [&](auto& threads, Index row) {
            Tally<double> tally = chunks.of_row(threads, row, Tally<double>{0, 0});
            if (threads.rank() || rows[row].stage <= DONE) return;
            Search<double>& search = search_of(row);
            if (rows[row].stage == EXACT) rows[row].stage = search.step(tally) ? EXACT : DONE;
            else if (!step_roughly(search, tally, double(cutting.chunks) / cutting.spans))
                rows[row].stage = EXACT, search.count = search.reversals = 0;
            moving += rows[row].stage;
        });
    }

    chunks.for_spans([&](Index, Index row, Index first, int count) {
        LongRow end = rows[row];
        Cut<T> cut(end.pivot, end.lift, end.scale, end.stage == BAD);
        bool is_needed = true;
        if (chunks.team.rank() < count && kind != CLIP && (!SIGNED || cut.level > 0)) {
            Memo memo = memos[row * cutting.chunks + first + chunks.team.rank()];
            is_needed = memo.count || cut.kept(memo.below) != 0;
        }
        unsigned needed = chunks.members_saying(is_needed);
        for (int member = 0; member < count; member++) {
            T* target = out + chunks.start(row, first + member);
            if (needed >> member & 1)
                store_cut(chunks.read(row, first + member), target, 1, cut, kind);
            else chunks.read(row, first + member, false).store(target, 1, [](T) { return T(0); });
        }
    });
}
