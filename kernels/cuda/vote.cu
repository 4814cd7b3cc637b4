// Cone voting by row intervals.
//
// A cone of less than 90 degrees cut with an ellipsoid is convex, so it meets a row of voxels in one interval. A voter
// adds its weight where the interval starts and takes it away after the end; a running sum along x gives the votes.
// Weights are 32-bit fixed point, so the sums are exact and their order does not matter.
//
// A block owns a tile of the output in shared memory and scans the voxels within reach of it. Each lane works out one
// voter's bounding box; then the whole warp takes the voters that touch the tile in turn, with a lane for each row.
// So voxels that do not vote cost one load, and cones of different sizes do not make lanes wait for each other.
//
// The interval: with the unit direction g mirrored so that u = gx >= 0, a row at (oz, oy) has k = gz oz + gy oy and
// p = oz^2 + oy^2, and its voxel t is inside when k + u t >= c sqrt(p + t^2). With a = c^2 - u^2 the ends are
// (k u -+ c sqrt(k^2 - a p)) / a, and the far one is at infinity unless a > 0.

#include "common.cuh"

constexpr int WEIGHT_SHIFT = 21, WEIGHT_BINS = 0x7f800000 >> WEIGHT_SHIFT;

KERNEL count_weights(const float* __restrict__ gradient, i64 voxels, u64* counts) {
    __shared__ u32 bins[WEIGHT_BINS];
    for (int i = threadIdx.x; i < WEIGHT_BINS; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    for (i64 i = thread_index(); i < voxels; i += thread_count()) {
        u32 bits = __float_as_uint(norm3df(gradient[3 * i], gradient[3 * i + 1], gradient[3 * i + 2]));
        if (bits > 0 && bits < 0x7f800000) atomicAdd(bins + (bits >> WEIGHT_SHIFT), 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < WEIGHT_BINS; i += blockDim.x)
        if (bins[i]) atomicAdd(counts + i, (u64)bins[i]);
}

template <class T> struct Zyx { T z, y, x; };

struct Layout {
    Zyx<int> shape, tile, reach;
    int row_stride, plane_stride;
    Zyx<float> extent;
    float step_z, step_y, cos, sin, scale;
};

DEVICE float fast_sqrt(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

// The offsets along one axis that the cone can reach, cut to the tile's [0, size) as seen from `at`.
DEVICE int2 offsets_along(float component, float extent, int reach, int at, int size, const Layout& l) {
    const float sideways = fast_sqrt(fmaxf(1 - component * component, 0)) * l.sin + 1e-3f;
    auto steps = [&](float toward) {
        return WIDE || toward >= l.cos ? reach : (int)fminf(fmaxf(toward * l.cos + sideways, 0) * extent, reach);
    };
    const int first = max(-steps(-component), -at);
    return {first, min(steps(component), size - 1 - at) - first + 1};
}

DEVICE void add(u32* row, int first, int last, int width, u32 weight) {
    first = max(first, 0);
    const int end = min(last + 1, width);
    if (first < end) {
        atomicAdd(row + first, weight);
        atomicAdd(row + end, -weight);
    }
}

KERNEL __launch_bounds__(1024) vote(
    const float* __restrict__ gradient, const int* __restrict__ half_widths, Layout l, float* __restrict__ votes
) {
    extern __shared__ u32 changes[];
    for (int i = threadIdx.x; i < l.tile.z * l.plane_stride; i += blockDim.x) changes[i] = 0;
    __syncthreads();

    const int across = (l.shape.x + l.tile.x - 1) / l.tile.x, down = (l.shape.y + l.tile.y - 1) / l.tile.y, b = blockIdx.x;
    const Zyx<int> origin{b / across / down * l.tile.z, b / across % down * l.tile.y, b % across * l.tile.x};
    const Zyx<int> size{min(l.tile.z, l.shape.z - origin.z), min(l.tile.y, l.shape.y - origin.y), min(l.tile.x, l.shape.x - origin.x)};
    const Zyx<int> low{min(l.reach.z, origin.z), min(l.reach.y, origin.y), min(l.reach.x, origin.x)};
    const u32 scan_z = low.z + min(size.z + l.reach.z, l.shape.z - origin.z);
    const u32 scan_y = low.y + min(size.y + l.reach.y, l.shape.y - origin.y);
    const u32 scan_x = low.x + min(size.x + l.reach.x, l.shape.x - origin.x), scanned = scan_z * scan_y * scan_x;
    const int table_stride = 2 * l.reach.y + 1;
    half_widths += l.reach.z * table_stride + l.reach.y;

    for (u32 first = warp_id() * 32; first < scanned; first += blockDim.x) {
        const u32 own = min(first + lane_id(), scanned - 1), line = own / scan_x;
        const Zyx<int> at{(int)(line / scan_y) - low.z, (int)(line % scan_y) - low.y, (int)(own % scan_x) - low.x};
        const float* g = gradient + 3 * (((i64)(origin.z + at.z) * l.shape.y + origin.y + at.y) * l.shape.x + origin.x + at.x);
        Zyx<float> unit{g[0] * l.scale, g[1] * l.scale, g[2] * l.scale};
        const float length = sqrtf(unit.z * unit.z + unit.y * unit.y + unit.x * unit.x), over = (WIDE ? -1 : 1) / length;
        unit = {unit.z * over, unit.y * over, unit.x * over};
        const u32 own_weight = length < INFINITE ? __float2uint_rn(length) : 0;
        const int2 zs = offsets_along(unit.z, l.extent.z, l.reach.z, at.z, size.z, l);
        const int2 ys = offsets_along(unit.y, l.extent.y, l.reach.y, at.y, size.y, l);
        const int2 xs = offsets_along(unit.x, l.extent.x, l.reach.x, at.x, size.x, l);
        const int own_row = at.z * l.plane_stride + at.y * l.row_stride;
        // (i * per_column) >> 20 is i / ys.y for every row of a tile.
        const int own_per_column = __fdividef(1 << 20, ys.y) + 1.5f;

        u32 voters = __ballot_sync(ALL_LANES, first + lane_id() < scanned && own_weight && zs.y > 0 && ys.y > 0 && xs.y > 0);
        while (voters) {
            const int voter = pop_lane(voters);
            const float gz = from_lane(unit.z, voter), gy = from_lane(unit.y, voter), gx = from_lane(unit.x, voter);
            const u32 weight = from_lane(own_weight, voter);
            const int dz0 = from_lane(zs.x, voter), dy0 = from_lane(ys.x, voter), x = from_lane(at.x, voter);
            const int box = from_lane(zs.y * ys.y << 8 | ys.y, voter), per_column = from_lane(own_per_column, voter);
            u32* centre_row = changes + from_lane(own_row, voter);
            const float cc = l.cos * l.cos, a = cc - gx * gx, over_a = __fdividef(1, a);

            for (int i = lane_id(); i < box >> 8; i += 32) {
                const int plane = i * per_column >> 20, dz = dz0 + plane, dy = dy0 + i - plane * (box & 255);
                const int half = half_widths[dz * table_stride + dy];
                u32* row = centre_row + dz * l.plane_stride + dy * l.row_stride;
                const float oz = dz * l.step_z, oy = dy * l.step_y, k = gz * oz + gy * oy, p = oz * oz + oy * oy;
                if (WIDE) {
                    add(row, x - half, x + half, size.x, weight);
                    if (p == 0) add(row, x, x, size.x, -weight);
                }
                const float discriminant = k * k - a * p;
                if (discriminant < 0 || (k <= 0 && a >= 0)) continue;
                // Of the two forms of the near root, the one without cancellation.
                const float q = fabsf(k * gx) + l.cos * fast_sqrt(discriminant) + 1e-30f;
                const float near = p == 0 ? 1 : k > 0 ? __fdividef(cc * p - k * k, q) : -q * over_a;
                const int from = clamp(__float2int_ru(near), -half, half + 1);
                const int to = a > 0 ? min(__float2int_rd(q * over_a), half) : half;
                add(row, gx < 0 ? x - to : x + from, gx < 0 ? x - from : x + to, size.x, WIDE ? -weight : weight);
            }
        }
    }
    __syncthreads();

    for (int line = warp_id(); line < size.z * size.y; line += warp_count()) {
        const int z = line / size.y, y = line % size.y;
        const u32* row = changes + z * l.plane_stride + y * l.row_stride;
        float* out = votes + ((i64)(origin.z + z) * l.shape.y + origin.y + y) * l.shape.x + origin.x;
        u32 carried = 0;
        for (int x = lane_id(); x - lane_id() < size.x; x += 32) {
            const u32 total = carried + warp_running_sum(x < size.x ? row[x] : 0);
            if (x < size.x) out[x] = total * (1 / l.scale);
            carried = from_lane(total, 31);
        }
    }
}
