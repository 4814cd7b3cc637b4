// Cone voting by row intervals.
//
// A cone of less than 90 degrees cut with an ellipsoid is convex, so it meets a row of voxels in one interval. A voter
// adds its weight where the interval starts and takes it away after the end; a running sum along x gives the votes.
// Weights are 32-bit fixed point, so the sums are exact and their order does not matter.
//
// A block owns a tile of the output in shared memory and scans the voxels within reach of it, a warp taking 32 of a
// row. Where most of them vote, each lane casts its own voter. Where few do, the warp takes them in turn with a lane
// for each row of the cone's bounding box, so that voxels that do not vote cost one load.
//
// The interval: for the unit direction g, a row at (oz, oy) has k = gz oz + gy oy and p = oz^2 + oy^2, and its voxel t
// is inside when k + gx t >= c sqrt(p + t^2). With a = c^2 - gx^2 the ends are (k gx -+ c sqrt(k^2 - a p)) / a. Unless
// a > 0, the end that g points to is at infinity.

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
    float row_stride, plane_stride, table_stride, table_origin;
    Zyx<float> extent;
    float step_z, step_y, cos, sin;
    float scale, mantissa, power;  // only the power of two touches a direction, so that no other voter can change it
};

DEVICE float fast_sqrt(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

// Unlike fmaxf it keeps a NaN, which is how a row that misses the cone comes to be empty.
DEVICE float at_least(float value, float least) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(least));
    return value;
#else
    return value < least ? least : value;
#endif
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

// The rows are worked out in floats alone, since integer and conversion instructions run at a half and an eighth of
// their rate. Added to this number, a float is rounded to a whole one that can be read off its bits.
constexpr float WHOLE = 12582912.f;
constexpr u32 WHOLE_BITS = 0x4b400000;

// Nearer to a = 0 than this, the plain form of the roots loses too many digits.
constexpr float NEARLY_LINEAR = 0.03f;

struct Voter {
    Zyx<float> g;
    float a, x, origin;  // `origin` is WHOLE plus its place in the tile
    u32 weight;

    DEVICE Voter in_lane(int lane) const {
        auto own = [&](float value) { return from_lane(value, lane); };
        return {{own(g.z), own(g.y), own(g.x)}, own(a), own(x), own(origin), from_lane(weight, lane)};
    }
};

struct Tile {
    u32 address;  // in shared memory, less that of WHOLE_BITS words
    float last_x;

    // Adds the weight to the offsets from `low` to `high` of the row at `origin`.
    DEVICE void add(float origin, float x, float low, float high, u32 weight, bool wanted = true) const {
        const float first = __fadd_ru(origin, at_least(low, -x)), last = __fadd_rd(origin, fminf(high, last_x - x));
        if (wanted & first <= last) {
            asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(address + 4 * __float_as_uint(first)), "r"(weight));
            asm volatile("red.shared.add.u32 [%0 + 4], %1;" ::"r"(address + 4 * __float_as_uint(last)), "r"(-weight));
        }
    }
};

// A voter with the terms that all its rows share. One with `active` false adds nothing.
template <bool CAREFUL> struct Caster {
    Voter v;
    bool active;
    float cos, over_a, slope, spread, least_k, open_low, open_high;

    DEVICE Caster(const Voter& v, float cos, bool active) : v(v), active(active), cos(cos), over_a(__fdividef(1, v.a)) {
        const float far = v.a > 0 ? 0 : 1e30f;
        slope = v.g.x * over_a, spread = cos * over_a, least_k = !active ? INFINITE : v.a < 0 ? -INFINITE : 0;
        open_low = v.g.x < 0 ? -far : 0, open_high = v.g.x < 0 ? 0 : far;
    }

    DEVICE void cast(const Tile& tile, float origin, float oz, float oy, float half) const {
        if (WIDE) tile.add(origin, v.x, -half, half, v.weight, active);
        const float k = fmaf(v.g.y, oy, __fmul_rn(v.g.z, oz)), p = fmaf(oy, oy, __fmul_rn(oz, oz));
        const float discriminant = fmaf(k, k, -__fmul_rn(v.a, p)), root = fast_sqrt(discriminant);
        float low = fmaf(-spread, root, fmaf(k, slope, open_low)), high = fmaf(spread, root, fmaf(k, slope, open_high));
        if (CAREFUL) {
            const float q = fabsf(k * v.g.x) + cos * root + 1e-30f;
            const float near = k > 0 ? __fdividef(cos * cos * p - k * k, q) : -q * over_a, far = v.a > 0 ? q * over_a : 1e30f;
            low = v.g.x < 0 ? -far + 0 * root : near, high = v.g.x < 0 ? -near : far;  // 0 * root carries a NaN
        }
        tile.add(origin, v.x, at_least(low, -half), fminf(high, half), WIDE ? -v.weight : v.weight, k > least_k);
    }
};

// The rows of a box: its first offset and their number, along z and along y.
struct Rows { int2 z, y; };

// `half_widths` has a line for each dz: the ellipsoid's half width at each dy, and then the largest dy that has a row.

// A lane for each voter. All lie in one row, so the warp steps through the offsets together.
DEVICE void cast_by_voter(const Caster<false> caster, Rows rows, const Tile& tile, const float* half_widths, const Layout& l) {
    for (int dz = rows.z.x; dz < rows.z.x + rows.z.y; dz++) {
        const float* half = half_widths + (dz + l.reach.z) * (2 * l.reach.y + 2) + l.reach.y;
        const int most = half[l.reach.y + 1], first = max(rows.y.x, -most);
        int left = min(rows.y.x + rows.y.y, most + 1) - first;
        float dy = first, origin = fmaf(dz, l.plane_stride, fmaf(dy, l.row_stride, caster.v.origin));
        auto cast = [&](int i) { caster.cast(tile, fmaf(i, l.row_stride, origin), dz * l.step_z, (dy + i) * l.step_y, half[i]); };
#pragma unroll 1
        for (half += first; left >= 4; left -= 4, half += 4, dy += 4, origin += 4 * l.row_stride) cast(0), cast(1), cast(2), cast(3);
#pragma unroll
        for (int i = 0; i < 3; i++)
            if (i < left) cast(i);
    }
}

// One voter, with a lane for each of its rows.
template <bool CAREFUL> DEVICE void cast_by_row(const Voter& voter, Rows rows, const Tile& tile, const float* half_widths, const Layout& l) {
    const Caster<CAREFUL> caster(voter, l.cos, true);
    const float columns = rows.y.y, per_column = __fdividef(1, columns), count = rows.z.y * rows.y.y;
#pragma unroll 1
    for (float i = lane_id(); i < count; i += 32) {
        const float plane = __fadd_rn(fmaf(i + 0.5f, per_column, -0.5f), WHOLE) - WHOLE;
        const float dz = rows.z.x + plane, dy = fmaf(-plane, columns, i) + rows.y.x;
        const float half = half_widths[__float_as_uint(fmaf(dz, l.table_stride, dy + l.table_origin)) - WHOLE_BITS];
        caster.cast(tile, fmaf(dz, l.plane_stride, fmaf(dy, l.row_stride, voter.origin)), dz * l.step_z, dy * l.step_y, half);
    }
}

// The range that holds those of all the `active` lanes.
DEVICE int2 warp_range(int2 range, bool active) {
    const int middle = 1 << 30, first = middle - warp_max(active ? (u32)(middle - range.x) : 0);
    return {first, (int)warp_max(active ? (u32)(middle + range.x + range.y) : 0) - middle - first};
}

KERNEL __launch_bounds__(1024) vote(
    const float* __restrict__ gradient, const float* __restrict__ half_widths, Layout l, float* __restrict__ votes
) {
    extern __shared__ u32 changes[];
    __shared__ u32 next_line;
    if (threadIdx.x == 0) next_line = warp_count();
    for (int i = threadIdx.x; i < l.tile.z * (int)l.plane_stride; i += blockDim.x) changes[i] = 0;
    __syncthreads();

    const int across = (l.shape.x + l.tile.x - 1) / l.tile.x, down = (l.shape.y + l.tile.y - 1) / l.tile.y, b = blockIdx.x;
    const Zyx<int> origin{b / across / down * l.tile.z, b / across % down * l.tile.y, b % across * l.tile.x};
    const Zyx<int> size{min(l.tile.z, l.shape.z - origin.z), min(l.tile.y, l.shape.y - origin.y), min(l.tile.x, l.shape.x - origin.x)};
    const Zyx<int> low{min(l.reach.z, origin.z), min(l.reach.y, origin.y), min(l.reach.x, origin.x)};
    const u32 scan_z = low.z + min(size.z + l.reach.z, l.shape.z - origin.z);
    const u32 scan_y = low.y + min(size.y + l.reach.y, l.shape.y - origin.y);
    const u32 scan_x = low.x + min(size.x + l.reach.x, l.shape.x - origin.x);
    // Read through a shuffle, or the compiler works the address out again for every row.
    const Tile tile{from_lane((u32)__cvta_generic_to_shared(changes) - 4 * WHOLE_BITS, 0), size.x - 1.f};

    auto cast_run = [&](int z, int y, const float* line, u32 place) {
        // The tile's own voxels come first in a line, so that they fill whole warps.
        const u32 wrapped = min(place, scan_x - 1) + low.x;
        const Zyx<int> at{z, y, (int)(wrapped - (wrapped < scan_x ? 0 : scan_x)) - low.x};
        Zyx<float> unit{line[3 * at.x] * l.power, line[3 * at.x + 1] * l.power, line[3 * at.x + 2] * l.power};
        const float length = sqrtf(unit.z * unit.z + unit.y * unit.y + unit.x * unit.x), over = (WIDE ? -1 : 1) / length;
        unit = {unit.z * over, unit.y * over, unit.x * over};
        const u32 weight = length < INFINITE && place < scan_x ? __float2uint_rn(length * l.mantissa) : 0;
        const Rows rows{offsets_along(unit.z, l.extent.z, l.reach.z, at.z, size.z, l), offsets_along(unit.y, l.extent.y, l.reach.y, at.y, size.y, l)};
        bool waiting = weight && rows.z.y > 0 && rows.y.y > 0 && offsets_along(unit.x, l.extent.x, l.reach.x, at.x, size.x, l).y > 0;
        if (!__any_sync(ALL_LANES, waiting)) return;
        const Voter own{unit, l.cos * l.cos - unit.x * unit.x, (float)at.x, fmaf(at.z, l.plane_stride, fmaf(at.y, l.row_stride, WHOLE + at.x)), weight};
        // A voter does not vote for itself, but a half-line along its own row starts there, and the whole row covers it.
        tile.add(own.origin, own.x, 0, 0, -weight, waiting && (own.a <= -NEARLY_LINEAR) != WIDE && (u32)at.z < size.z && (u32)at.y < size.y);

        // Both costs are in rows cast by voter.
        const bool plain = waiting && fabsf(own.a) >= NEARLY_LINEAR;
        const Rows all{warp_range(rows.z, plain), warp_range(rows.y, plain)};
        const u32 cost_by_row = warp_sum(plain ? 4u + rows.z.y * rows.y.y / 10 : 0);
        if (cost_by_row && cost_by_row > all.z.y * all.y.y) {
            cast_by_voter(Caster<false>(own, l.cos, plain), all, tile, half_widths, l);
            waiting &= !plain;
        }
        for (u32 voters = __ballot_sync(ALL_LANES, waiting); voters;) {
            const int lane = pop_lane(voters), counts = from_lane(rows.z.y << 16 | rows.y.y, lane);
            const Rows its{{from_lane(rows.z.x, lane), counts >> 16}, {from_lane(rows.y.x, lane), counts & 0xffff}};
            const Voter voter = own.in_lane(lane);
            if (fabsf(voter.a) < NEARLY_LINEAR) cast_by_row<true>(voter, its, tile, half_widths, l);
            else cast_by_row<false>(voter, its, tile, half_widths, l);
        }
    };
    for (u32 line = warp_id(); line < scan_z * scan_y; line = from_lane(lane_id() ? 0 : atomicAdd(&next_line, 1), 0)) {
        const int z = line / scan_y - low.z, y = line % scan_y - low.y;
        const float* voxels = gradient + 3 * (((i64)(origin.z + z) * l.shape.y + origin.y + y) * l.shape.x + origin.x);
        for (u32 first = 0; first < scan_x; first += 32) cast_run(z, y, voxels, first + lane_id());
    }
    asm volatile("" ::: "memory");
    __syncthreads();

    for (int line = warp_id(); line < size.z * size.y; line += warp_count()) {
        const int z = line / size.y, y = line % size.y;
        const u32* row = changes + z * (int)l.plane_stride + y * (int)l.row_stride;
        float* out = votes + ((i64)(origin.z + z) * l.shape.y + origin.y + y) * l.shape.x + origin.x;
        u32 carried = 0;
        for (int x = lane_id(); x - lane_id() < size.x; x += 32) {
            const u32 total = carried + warp_running_sum(x < size.x ? row[x] : 0);
            if (x < size.x) out[x] = total * (1 / l.scale);
            carried = from_lane(total, 31);
        }
    }
}
