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
//
// WIDE is 1 for a cone of 90 degrees or more: a voter then adds to its whole ellipsoid, and takes the opposite cone away.

#include "cone.cuh"

// `Cone` in cone.py explains `reach`, `extent` and the steps.
struct Layout {
    Zyx<int> shape, tile, reach;
    float row_stride, plane_stride;  // of the tile, in words
    float table_stride;  // of `half_widths`
    float table_origin;  // WHOLE plus the place of dz = dy = 0 in it
    Zyx<float> extent;
    float step_z, step_y;
    float cos, sin;
};

// Unlike fmaxf it keeps a NaN, which is how a row that misses the cone comes to be empty.
DEVICE float at_least(float value, float least) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(least));
    return value;
#else
    return value < least ? least : value;
#endif
}

// A run of offsets along one axis.
struct __align__(8) Range { int first, count; };

constexpr float BOX_MARGIN = 1e-3f;  // of the extent, so that rounding cuts no row from the cone's bounding box

// The offsets along one axis that the cone can reach, cut to the tile's [0, size) as seen from `at`.
DEVICE Range offsets_along(float component, float extent, int reach, int at, int size, const Layout& l) {
    const float sideways = fast_sqrt(fmaxf(1 - component * component, 0)) * l.sin + BOX_MARGIN;
    auto steps = [&](float toward) {
        return WIDE || toward >= l.cos ? reach : (int)fminf(fmaxf(toward * l.cos + sideways, 0) * extent, reach);
    };
    const int first = max(-steps(-component), -at);
    return {first, min(steps(component), size - 1 - at) - first + 1};
}

// Nearer to a = 0 than this, the plain form of the roots loses too many digits.
constexpr float NEARLY_LINEAR = 0.03f;

struct Voter {
    Zyx<float> g;
    float a;
    float x;  // in the tile
    float origin;  // WHOLE plus its place in the tile
    u32 weight;

    DEVICE Voter in_lane(int lane) const {
        auto read = [&](float value) { return from_lane(value, lane); };
        return {{read(g.z), read(g.y), read(g.x)}, read(a), read(x), read(origin), from_lane(weight, lane)};
    }
};

struct Tile {
    u32 address;  // in shared memory, less that of WHOLE_BITS words
    float last_x;

    // Adds the weight to the offsets from `low` to `high` of the row at `origin`.
    DEVICE void add(float origin, float x, float low, float high, u32 weight, bool wanted = true) const {
        const float first = __fadd_ru(origin, at_least(low, -x));
        const float last = __fadd_rd(origin, fminf(high, last_x - x));
        if (wanted & first <= last) {
            asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(address + 4 * __float_as_uint(first)), "r"(weight));
            asm volatile("red.shared.add.u32 [%0 + 4], %1;" ::"r"(address + 4 * __float_as_uint(last)), "r"(-weight));
        }
    }
};

constexpr float UNBOUNDED = 1e30f;  // stands for an end at infinity

// A voter with the terms that all its rows share. One with `active` false adds nothing.
// STABLE chooses the slower form of the roots that also holds near a = 0.
template <bool STABLE> struct Caster {
    Voter v;
    bool active;
    float cos;
    float over_a;
    float slope, spread;  // the ends are k * slope -+ spread * root
    float least_k;  // a row with no larger k lies behind the voter
    float open_low, open_high;  // added to the ends, to move one to infinity

    DEVICE Caster(const Voter& v, float cos, bool active) : v(v), active(active), cos(cos), over_a(__fdividef(1, v.a)) {
        const float far = v.a > 0 ? 0 : UNBOUNDED;
        slope = v.g.x * over_a;
        spread = cos * over_a;
        least_k = !active ? INFINITE : v.a < 0 ? -INFINITE : 0;
        open_low = v.g.x < 0 ? -far : 0;
        open_high = v.g.x < 0 ? 0 : far;
    }

    // Votes in the row at (oz, oy), where the ellipsoid has the half width `half`.
    DEVICE void cast(const Tile& tile, float origin, float oz, float oy, float half) const {
        if (WIDE) tile.add(origin, v.x, -half, half, v.weight, active);
        const float k = fmaf(v.g.y, oy, __fmul_rn(v.g.z, oz));
        const float p = fmaf(oy, oy, __fmul_rn(oz, oz));
        const float discriminant = fmaf(k, k, -__fmul_rn(v.a, p));
        const float root = fast_sqrt(discriminant);
        float low = fmaf(-spread, root, fmaf(k, slope, open_low));
        float high = fmaf(spread, root, fmaf(k, slope, open_high));
        if (STABLE) {
            const float q = fabsf(k * v.g.x) + cos * root + 1e-30f;
            const float near = k > 0 ? __fdividef(cos * cos * p - k * k, q) : -q * over_a;
            const float far = v.a > 0 ? q * over_a : UNBOUNDED;
            low = v.g.x < 0 ? -far + 0 * root : near;  // 0 * root carries a NaN
            high = v.g.x < 0 ? -near : far;
        }
        tile.add(origin, v.x, at_least(low, -half), fminf(high, half), WIDE ? -v.weight : v.weight, k > least_k);
    }
};

// The rows of a bounding box.
struct Rows { Range z, y; };

// `half_widths` has a line for each dz: the ellipsoid's half width at each dy, and then the largest dy that has a row.

// A lane for each voter. All lie in one row, so the warp steps through the offsets together.
DEVICE void cast_by_voter(
    const Caster<false> caster, Rows rows, const Tile& tile, const float* half_widths, const Layout& l
) {
    for (int dz = rows.z.first; dz < rows.z.first + rows.z.count; dz++) {
        const float* half = half_widths + (dz + l.reach.z) * (2 * l.reach.y + 2) + l.reach.y;
        const int max_dy = half[l.reach.y + 1];
        const int first = max(rows.y.first, -max_dy);
        int left = min(rows.y.first + rows.y.count, max_dy + 1) - first;
        float dy = first;
        float origin = fmaf(dz, l.plane_stride, fmaf(dy, l.row_stride, caster.v.origin));
        auto cast = [&](int i) {
            caster.cast(tile, fmaf(i, l.row_stride, origin), dz * l.step_z, (dy + i) * l.step_y, half[i]);
        };
        half += first;
#pragma unroll 1
        for (; left >= 4; left -= 4, half += 4, dy += 4, origin += 4 * l.row_stride) {
            cast(0);
            cast(1);
            cast(2);
            cast(3);
        }
#pragma unroll
        for (int i = 0; i < 3; i++)
            if (i < left) cast(i);
    }
}

// One voter, with a lane for each of its rows.
template <bool STABLE>
DEVICE void cast_by_row(const Voter& voter, Rows rows, const Tile& tile, const float* half_widths, const Layout& l) {
    const Caster<STABLE> caster(voter, l.cos, true);
    const float columns = rows.y.count;
    const float per_column = __fdividef(1, columns);
    const float count = rows.z.count * rows.y.count;
#pragma unroll 1
    for (float i = lane_id(); i < count; i += 32) {
        const float plane = __fadd_rn(fmaf(i + 0.5f, per_column, -0.5f), WHOLE) - WHOLE;  // floor(i / columns)
        const float dz = rows.z.first + plane;
        const float dy = fmaf(-plane, columns, i) + rows.y.first;
        const float half = half_widths[__float_as_uint(fmaf(dz, l.table_stride, dy + l.table_origin)) - WHOLE_BITS];
        const float origin = fmaf(dz, l.plane_stride, fmaf(dy, l.row_stride, voter.origin));
        caster.cast(tile, origin, dz * l.step_z, dy * l.step_y, half);
    }
}

// The range that holds those of all the `active` lanes.
DEVICE Range warp_range(Range range, bool active) {
    const int bias = 1 << 30;  // the one-instruction warp maximum is unsigned
    const int first = bias - warp_max(active ? (u32)(bias - range.first) : 0);
    const int end = (int)warp_max(active ? (u32)(bias + range.first + range.count) : 0) - bias;
    return {first, end - first};
}

// What `cast_by_row` costs, counted in rows of `cast_by_voter`: a fixed part, and one for so many of its rows.
constexpr u32 SETUP_COST = 4;
constexpr int ROWS_PER_COST = 10;

KERNEL __launch_bounds__(1024) vote(
    const float* __restrict__ gradient, const float* __restrict__ half_widths, Layout l, const Scale* chosen_scale,
    i64 first_tile, float* __restrict__ votes
) {
    const Scale scale = *chosen_scale;
    extern __shared__ u32 changes[];  // the tile's differences along x
    __shared__ u32 next_line;
    if (threadIdx.x == 0) next_line = warp_count();
    for (int i = threadIdx.x; i < l.tile.z * (int)l.plane_stride; i += blockDim.x) changes[i] = 0;
    __syncthreads();

    const int across = (l.shape.x + l.tile.x - 1) / l.tile.x;
    const int down = (l.shape.y + l.tile.y - 1) / l.tile.y;
    const int b = first_tile + blockIdx.x;
    const Zyx<int> origin{b / across / down * l.tile.z, b / across % down * l.tile.y, b % across * l.tile.x};
    const Zyx<int> size{
        min(l.tile.z, l.shape.z - origin.z),
        min(l.tile.y, l.shape.y - origin.y),
        min(l.tile.x, l.shape.x - origin.x),
    };
    // The voters in reach start `low` before the tile, and fill a box of `scan` voxels.
    const Zyx<int> low{min(l.reach.z, origin.z), min(l.reach.y, origin.y), min(l.reach.x, origin.x)};
    const u32 scan_z = low.z + min(size.z + l.reach.z, l.shape.z - origin.z);
    const u32 scan_y = low.y + min(size.y + l.reach.y, l.shape.y - origin.y);
    const u32 scan_x = low.x + min(size.x + l.reach.x, l.shape.x - origin.x);
    // Read through a shuffle, or the compiler works the address out again for every row.
    const Tile tile{from_lane((u32)__cvta_generic_to_shared(changes) - 4 * WHOLE_BITS, 0), size.x - 1.f};

    // The warp casts the votes of 32 voxels of a line, of which this lane has the one at `place`.
    auto cast_run = [&](int z, int y, const float* line, u32 place) {
        // The tile's own voxels come first in a line, so that they fill whole warps.
        const u32 wrapped = min(place, scan_x - 1) + low.x;
        const Zyx<int> at{z, y, (int)(wrapped - (wrapped < scan_x ? 0 : scan_x)) - low.x};
        const float sign = WIDE ? -1 : 1;
        Zyx<float> unit{sign * line[3 * at.x], sign * line[3 * at.x + 1], sign * line[3 * at.x + 2]};
        const u32 weight = split_voter(unit, scale) * (place < scan_x);
        const Rows rows{
            offsets_along(unit.z, l.extent.z, l.reach.z, at.z, size.z, l),
            offsets_along(unit.y, l.extent.y, l.reach.y, at.y, size.y, l),
        };
        bool waiting = weight && rows.z.count > 0 && rows.y.count > 0
            && offsets_along(unit.x, l.extent.x, l.reach.x, at.x, size.x, l).count > 0;
        if (!__any_sync(ALL_LANES, waiting)) return;
        const Voter voter{
            unit,
            l.cos * l.cos - unit.x * unit.x,
            (float)at.x,
            fmaf(at.z, l.plane_stride, fmaf(at.y, l.row_stride, WHOLE + at.x)),
            weight,
        };
        // A voter does not vote for itself, but a half-line along its own row starts there, and the whole row covers it.
        const bool covers_itself = waiting && (voter.a <= -NEARLY_LINEAR) != WIDE
            && (u32)at.z < size.z && (u32)at.y < size.y;
        tile.add(voter.origin, voter.x, 0, 0, -weight, covers_itself);

        // Voters that can use the plain roots go together, if that is cheaper than one by one.
        const bool plain = waiting && fabsf(voter.a) >= NEARLY_LINEAR;
        const Rows all{warp_range(rows.z, plain), warp_range(rows.y, plain)};
        const u32 cost_by_row = warp_sum(plain ? SETUP_COST + rows.z.count * rows.y.count / ROWS_PER_COST : 0);
        if (cost_by_row && cost_by_row > all.z.count * all.y.count) {
            cast_by_voter(Caster<false>(voter, l.cos, plain), all, tile, half_widths, l);
            waiting &= !plain;
        }
        for (u32 voters = __ballot_sync(ALL_LANES, waiting); voters;) {
            const int lane = pop_lane(voters);
            const int counts = from_lane(rows.z.count << 16 | rows.y.count, lane);  // two in one shuffle
            const Rows lane_rows{
                {from_lane(rows.z.first, lane), counts >> 16},
                {from_lane(rows.y.first, lane), counts & 0xffff},
            };
            const Voter lane_voter = voter.in_lane(lane);
            if (fabsf(lane_voter.a) < NEARLY_LINEAR) cast_by_row<true>(lane_voter, lane_rows, tile, half_widths, l);
            else cast_by_row<false>(lane_voter, lane_rows, tile, half_widths, l);
        }
    };
    // Lines differ in their work, so a warp takes the next one when it is free.
    auto take_line = [&] { return from_lane(lane_id() ? 0 : atomicAdd(&next_line, 1), 0); };
    for (u32 line = warp_id(); line < scan_z * scan_y; line = take_line()) {
        const int z = line / scan_y - low.z;
        const int y = line % scan_y - low.y;
        const float* voxels = gradient + 3 * (((i64)(origin.z + z) * l.shape.y + origin.y + y) * l.shape.x + origin.x);
        for (u32 first = 0; first < scan_x; first += 32) cast_run(z, y, voxels, first + lane_id());
    }
    asm volatile("" ::: "memory");  // the compiler cannot see that `Tile::add` wrote to `changes`
    __syncthreads();

    // A running sum along each row gives the votes.
    for (int line = warp_id(); line < size.z * size.y; line += warp_count()) {
        const int z = line / size.y, y = line % size.y;
        const u32* row = changes + z * (int)l.plane_stride + y * (int)l.row_stride;
        float* out = votes + ((i64)(origin.z + z) * l.shape.y + origin.y + y) * l.shape.x + origin.x;
        u32 carried = 0;
        for (int x = lane_id(); x - lane_id() < size.x; x += 32) {
            const u32 total = carried + warp_running_sum(x < size.x ? row[x] : 0);
            if (x < size.x) out[x] = total * (1 / scale.factor);
            carried = from_lane(total, 31);
        }
    }
}
