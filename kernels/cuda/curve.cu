// Keys that order each cloud of a batch along a Hilbert curve, so that a run of points is compact in space.
//
// The curve fills the cube around the cloud less its far outliers, which are clamped to the faces: one of them could
// otherwise squeeze all the rest into a single cell. A tight cube matters, since a run that leaves the cloud and comes
// back elsewhere gets a huge box. For the same reason a flat cloud is ordered by the curve of the plane, down to cells
// that are as wide as it is thick: the curve of the cube meets a plane in pieces that lie far apart.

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

// Points further from `centre` than `limit` are outliers. The others lie from `centre - below` to `centre + above`.
struct Extent { float centre[3], limit, below[3], above[3]; };

// A block for each cloud.
KERNEL find_centres(const float* points, const i64* ends, Extent* extents) {
    const i64 begin = blockIdx.x ? ends[blockIdx.x - 1] : 0, size = ends[blockIdx.x] - begin;
    if (size == 0) return;
    const float* p = points + 3 * (begin + size * threadIdx.x / PROBES);
    const float x = value_of_rank(p[0], PROBES / 2), y = value_of_rank(p[1], PROBES / 2), z = value_of_rank(p[2], PROBES / 2);
    const float distance = fmaxf(fmaxf(fabsf(p[0] - x), fabsf(p[1] - y)), fabsf(p[2] - z));
    const float most = value_of_rank(distance, PROBES - 1 - __syncthreads_count(distance > 0) / 64);
    if (threadIdx.x == 0) extents[blockIdx.x] = {{x, y, z}, most > 0 ? 16 * most : INFINITE, {}, {}};
}

KERNEL find_extents(const float* points, const i64* ends, Extent* extents) {
    const i64 cloud = blockIdx.x, begin = cloud ? ends[cloud - 1] : 0;
    Extent& extent = extents[cloud];
    float below[3] = {}, above[3] = {};
    for (i64 i = begin + blockIdx.y * blockDim.x + threadIdx.x; i < ends[cloud]; i += gridDim.y * blockDim.x)
        for (int a = 0; a < 3; a++)
            if (const float offset = points[3 * i + a] - extent.centre[a]; fabsf(offset) <= extent.limit)
                below[a] = fmaxf(below[a], -offset), above[a] = fmaxf(above[a], offset);
    // Floats that are not negative order like their bits.
    auto raise = [](float& side, float value) {
        if (value = warp_max(value); lane_id() == 0 && value > 0) atomicMax((u32*)&side, __float_as_uint(value));
    };
    for (int a = 0; a < 3; a++) raise(extent.below[a], below[a]), raise(extent.above[a], above[a]);
}

// Skilling's transform from coordinates to the curve's index.
template <int AXES> DEVICE u64 hilbert_index(u32 (&axes)[AXES], int bits) {
    if (bits == 0) return 0;
    for (u32 bit = 1u << (bits - 1); bit > 1; bit >>= 1)
        for (int i = 0; i < AXES; i++) {
            const u32 below = bit - 1, differing = (axes[0] ^ axes[i]) & below;
            if (axes[i] & bit) axes[0] ^= below;
            else axes[0] ^= differing, axes[i] ^= differing;
        }
    u64 index = 0;
    u32 parity = 0;
    for (int bit = bits - 1; bit >= 0; bit--)
        for (int i = 0; i < AXES; i++) index = index << 1 | (parity ^= axes[i] >> bit & 1);
    return index;
}

KERNEL curve_keys(const float* points, const i64* ends, i64 clouds, const Extent* extents, i64 bits, u64* keys) {
    const i64 i = thread_index();
    if (i >= ends[clouds - 1]) return;
    const i64 cloud = count_up_to(ends, clouds, i);
    const Extent e = extents[cloud];
    const float x = e.below[0] + e.above[0], y = e.below[1] + e.above[1], z = e.below[2] + e.above[2];
    const float side = fmaxf(fmaxf(x, y), z), thickness = fminf(fminf(x, y), z), cells = 1 << bits;
    const int flat_bits = fminf(fmaxf(log2f(side / thickness), 0), bits), solid_bits = bits - flat_bits;
    u32 axes[3];
    for (int a = 0; a < 3; a++) axes[a] = fminf(fmaxf((points[3 * i + a] - e.centre[a] + e.below[a]) / side * cells, 0), cells - 1);
    u32 wide[2] = {(x == thickness ? axes[2] : axes[0]) >> solid_bits, (x != thickness && y == thickness ? axes[2] : axes[1]) >> solid_bits};
    for (u32& axis : axes) axis &= (1u << solid_bits) - 1;
    keys[i] = (u64)cloud << 3 * bits | hilbert_index(wide, flat_bits) << 3 * solid_bits | hilbert_index(axes, solid_bits);
}
