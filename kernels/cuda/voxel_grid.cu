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

KERNEL mark_first_points(const i64* keys, const i64* order, i64 size, i64* is_first) {
    const i64 i = thread_index();
    if (i < size) is_first[i] = i == 0 || keys[order[i]] != keys[order[i - 1]];
}

// `numbers` has each sorted point's voxel, from 1. A voxel's four sums are x, y, z and its count.
KERNEL add_points(const float* points, const i64* order, const i64* numbers, i64 size, double side, u64* sums) {
    const i64 i = thread_index() / 4;
    const int axis = thread_index() % 4;
    if (i >= size) return;
    atomicAdd(sums + 4 * (numbers[i] - 1) + axis, axis < 3 ? (u64)fixed_point(points[3 * order[i] + axis], side) : 1);
}

KERNEL divide_sums(const i64* sums, i64 voxels, double side, float* means) {
    const i64 voxel = thread_index() / 3;
    const int axis = thread_index() % 3;
    if (voxel < voxels) means[3 * voxel + axis] = sums[4 * voxel + axis] * (side / FRACTIONS / sums[4 * voxel + 3]);
}
