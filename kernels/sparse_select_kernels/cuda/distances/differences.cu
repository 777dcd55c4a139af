// A screen for few axes, and for the Manhattan distance: sums of differences, in float64.
#include "team.cuh"

// `candidates` is rows x axes, padded to whole DIFFERENCE_ROWS; `targets` is axes x `width`, in
// whole panels. A block takes DIFFERENCE_ROWS rows and one panel.
template <bool SQUARED>
__global__ void screen_by_differences(
    const double* __restrict__ candidates, Index rows, const double* __restrict__ targets,
    const double* radii, Index width, int dimensions, unsigned* marks
) {
    Index row_blocks = (rows + DIFFERENCE_ROWS - 1) / DIFFERENCE_ROWS;
    Index first_row = blockIdx.x % row_blocks * DIFFERENCE_ROWS,
          j = blockIdx.x / row_blocks * PANEL + threadIdx.x;
    double sums[DIFFERENCE_ROWS] = {}, radius = radii[j];
    for (int axis = 0; axis < dimensions; axis++) {
        double target = targets[axis * width + j];
#pragma unroll
        for (int i = 0; i < DIFFERENCE_ROWS; i++) {
            double difference = candidates[(first_row + i) * dimensions + axis] - target;
            sums[i] += SQUARED ? difference * difference : fabs(difference);
        }
    }
    unsigned own = 0, lane = threadIdx.x % WARP;
#pragma unroll
    for (int i = 0; i < DIFFERENCE_ROWS; i++) {
        unsigned word = __ballot_sync(ALL_LANES, sums[i] <= radius);
        if (lane == i) own = word;
    }
    if (lane < DIFFERENCE_ROWS && first_row + lane < rows)
        marks[((first_row + lane) * width + j) / WARP] = own;
}
