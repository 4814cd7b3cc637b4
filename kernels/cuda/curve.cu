// Keys that order each cloud of a batch along a Hilbert curve, so that a run of points is compact in space.
//
// The curve fills a cube around the cloud's median that holds nearly all of it. Points beyond are clamped to its
// faces: a bounding box would let one far outlier squeeze the rest into a single cell.

#include "common.cuh"

constexpr int PROBES = 256;

// Of the block's values, the one that has `rank` smaller ones.
DEVICE float value_of_rank(float value, int rank) {
    __shared__ float values[PROBES], found;
    __syncthreads();
    values[threadIdx.x] = value;
    __syncthreads();
    int smaller = 0;
    for (int i = 0; i < PROBES; i++) smaller += values[i] < value || (values[i] == value && i < threadIdx.x);
    if (smaller == rank) found = value;
    __syncthreads();
    return found;
}

// A block for each cloud. The cube is its centre and half its side.
KERNEL find_cubes(const float* points, const i64* ends, float4* cubes) {
    const i64 begin = blockIdx.x ? ends[blockIdx.x - 1] : 0, size = ends[blockIdx.x] - begin;
    if (size == 0) return;
    const float* p = points + 3 * (begin + size * threadIdx.x / PROBES);
    const float x = value_of_rank(p[0], PROBES / 2), y = value_of_rank(p[1], PROBES / 2), z = value_of_rank(p[2], PROBES / 2);
    const float distance = fmaxf(fmaxf(fabsf(p[0] - x), fabsf(p[1] - y)), fabsf(p[2] - z));
    const float most = value_of_rank(distance, PROBES - 1 - __syncthreads_count(distance > 0) / 64);
    if (threadIdx.x == 0) cubes[blockIdx.x] = {x, y, z, most > 0 ? 8 * most : 1};
}

// Skilling's transform from coordinates to the curve's index.
DEVICE u64 hilbert_index(u32 (&axes)[3], int bits) {
    for (u32 bit = 1u << (bits - 1); bit > 1; bit >>= 1)
        for (int i = 0; i < 3; i++) {
            const u32 below = bit - 1, differing = (axes[0] ^ axes[i]) & below;
            if (axes[i] & bit) axes[0] ^= below;
            else axes[0] ^= differing, axes[i] ^= differing;
        }
    u64 index = 0;
    u32 parity = 0;
    for (int bit = bits - 1; bit >= 0; bit--)
        for (int i = 0; i < 3; i++) index = index << 1 | (parity ^= axes[i] >> bit & 1);
    return index;
}

KERNEL curve_keys(const float* points, const i64* ends, i64 clouds, const float4* cubes, i64 bits, u64* keys) {
    const i64 i = thread_index();
    if (i >= ends[clouds - 1]) return;
    const i64 cloud = count_up_to(ends, clouds, i);
    const float4 cube = cubes[cloud];
    const float centre[3] = {cube.x, cube.y, cube.z}, half = 1 << (bits - 1);
    u32 axes[3];
    for (int a = 0; a < 3; a++) axes[a] = fminf(fmaxf((points[3 * i + a] - centre[a]) / cube.w * half + half, 0), 2 * half - 1);
    keys[i] = (u64)cloud << 3 * bits | hilbert_index(axes, bits);
}
