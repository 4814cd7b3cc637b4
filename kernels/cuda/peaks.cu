// The peaks of a vote, each with the evidence around it.
//
// A maximum is at least as high as its 26 neighbours; of equal ones, the first in memory wins. It is dropped if a
// higher maximum lies close by, whatever becomes of that one: so a peak depends on its surroundings alone, and a part
// of a volume has the same peaks as the whole. A parabola along each axis places it below a voxel.

#include "volume.cuh"

constexpr int THREADS = 256;  // as in peaks.py

// `counts` gets the number of maxima among each block's voxels.
KERNEL mark_maxima(const float* __restrict__ votes, Shape shape, bool* marks, i64* counts) {
    const i64 i = thread_index();
    bool highest = i < shape.size();
    if (highest) {
        const Voxel at = shape.voxel(i);
        const float vote = votes[i];
        highest = vote > 0;
        for (int k = 0; k < 27 && highest; k++) {
            const i64 other = shape.nearest(at.z + k / 9 - 1, at.y + k / 3 % 3 - 1, at.x + k % 3 - 1);
            highest = votes[other] < vote || (votes[other] == vote && other >= i);
        }
        marks[i] = highest;
    }
    const int count = __syncthreads_count(highest);
    if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// The index of the maximum with this number, which a whole warp seeks. `counts_so_far` are the running sums of `counts`.
DEVICE i64 place_of(i64 peak, const bool* marks, i64 voxels, const i64* counts_so_far) {
    const i64 block = count_up_to(counts_so_far, (voxels + THREADS - 1) / THREADS, peak);
    int earlier = peak - (block ? counts_so_far[block - 1] : 0);
    for (i64 first = block * THREADS;; first += 32) {
        u32 lanes = __ballot_sync(ALL_LANES, first + lane_id() < voxels && marks[first + lane_id()]);
        while (lanes) {
            const int lane = pop_lane(lanes);
            if (earlier-- == 0) return first + lane;
        }
    }
}

// A warp for each maximum. `columns` are the PEAK_COLUMNS of interface.py, one after the other.
// The last of them, the number of voxels in reach, is 0 for a maximum that is dropped.
// `close` says at which of the `offsets` a higher maximum suppresses this one.
KERNEL measure_peaks(
    const float* votes, const float* first_votes, const float* voters, const bool* marks, Shape shape,
    const i64* counts_so_far, i64 peaks, const Voxel* offsets, const bool* close, i64 count, double* columns
) {
    const i64 peak = thread_index() / 32;
    if (peak >= peaks) return;
    const i64 i = place_of(peak, marks, shape.size(), counts_so_far);
    const Voxel at = shape.voxel(i);
    const float vote = votes[i];
    double weight = 0;
    int voxels = 0;
    bool suppressed = false;
    for (int k = lane_id(); k < count; k += 32) {
        if (!shape.holds(at + offsets[k])) continue;
        const i64 other = shape.index(at + offsets[k]);
        const float* g = voters + 3 * other;
        weight += sqrtf(g[0] * g[0] + g[1] * g[1] + g[2] * g[2]);
        voxels++;
        suppressed |= close[k] && marks[other] && (votes[other] > vote || (votes[other] == vote && other < i));
    }
    weight = warp_sum(weight);
    voxels = warp_sum(voxels);
    suppressed = __any_sync(ALL_LANES, suppressed);
    if (lane_id() > 0) return;

    auto in_column = [&](int column) -> double& { return columns[column * peaks + peak]; };
    in_column(0) = parabola_top(votes, i, at.z, shape.z, (i64)shape.y * shape.x);
    in_column(1) = parabola_top(votes, i, at.y, shape.y, shape.x);
    in_column(2) = parabola_top(votes, i, at.x, shape.x, 1);
    in_column(3) = vote;
    in_column(4) = first_votes[i];
    in_column(5) = weight;
    in_column(6) = suppressed ? 0 : voxels;
}
