// Voxel-grid downsampling. The points are sorted by voxel, the voxels are numbered, and each point is added to its own.
//
// Coordinates are in fixed point, since sums of whole numbers are the same in any order, and so on every back end.

#include "common.cuh"

// As in cpu/voxel_grid.py
constexpr int FRACTION_BITS = 20;
constexpr int INDEX_BITS = 21;
constexpr i64 FRACTIONS = 1 << FRACTION_BITS;
constexpr i64 HALF_GRID = 1 << (INDEX_BITS - 1);

DEVICE i64 fixed_point(float coordinate, double side) {
    const float rounded = rintf(__fmul_rn(coordinate, (float)(FRACTIONS / side)));
    return fminf(fmaxf(rounded, -HALF_GRID * FRACTIONS), (HALF_GRID - 1) * FRACTIONS);
}

KERNEL voxel_keys(const float* points, i64 size, double side, i64* keys) {
    const i64 i = thread_index();
    if (i >= size) return;
    i64 key = 0;
    for (int axis = 0; axis < 3; axis++)
        key = key << INDEX_BITS | ((fixed_point(points[3 * i + axis], side) >> FRACTION_BITS) + HALF_GRID);
    keys[i] = key;
}

// Whether the point at this place in the order is the first of its voxel.
DEVICE bool begins_voxel(const i64* keys, const i64* order, i64 size, i64 i) {
    return i < size && (i == 0 || keys[order[i]] != keys[order[i - 1]]);
}

// `counts` gets how many voxels begin among each block's points.
KERNEL count_voxels(const i64* keys, const i64* order, i64 size, i64* counts) {
    const int count = __syncthreads_count(begins_voxel(keys, order, size, thread_index()));
    if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// `counts_so_far` are the running sums of those counts. A voxel's four sums are x, y, z and its number of points.
KERNEL add_points(
    const float* points, const i64* keys, const i64* order, i64 size, const i64* counts_so_far, double side, u64* sums
) {
    const i64 i = thread_index();
    i64 in_block;
    const i64 begun = block_running_sum(begins_voxel(keys, order, size, i), in_block);
    if (i >= size) return;
    u64* own_sums = sums + 4 * (counts_so_far[blockIdx.x] - in_block + begun - 1);
    for (int axis = 0; axis < 3; axis++) atomicAdd(own_sums + axis, (u64)fixed_point(points[3 * order[i] + axis], side));
    atomicAdd(own_sums + 3, 1ull);
}

KERNEL divide_sums(const i64* sums, i64 voxels, double side, float* means) {
    const i64 voxel = thread_index() / 3;
    const int axis = thread_index() % 3;
    if (voxel < voxels) means[3 * voxel + axis] = sums[4 * voxel + axis] * (side / FRACTIONS / sums[4 * voxel + 3]);
}
