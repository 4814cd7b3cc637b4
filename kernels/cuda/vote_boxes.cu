// Cone voting for convex cones of a short reach. `vote.cu` explains the intervals and their letters.
//
// Here a block owns a box of *voters*, and has all that they can reach in shared memory. So no voter is looked at twice,
// and no interval is cut. The block adds its differences to those of the whole volume, and `sum_lines` gives the votes.
//
// Opposite rows have the same discriminant, and are worked out together. A voter *faces* the one with k >= 0. It reaches
// the other only if its cone is *open*, which means that it holds the x axis. Warps take voters of one kind at a time.

#include "cone.cuh"

constexpr int BOX_WIDTH = 32;
constexpr int MOST_ROW_PAIRS = 224;  // what the 4 KB of a kernel's arguments hold, as in vote_boxes.py

struct RowPair {
    float oz, oy;  // of the first row
    float half;  // the ellipsoid's half width there
    int bytes;  // from the voter's row to the first, in shared memory
};

struct Plan {
    Zyx<int> shape, reach;
    int box_planes, box_rows;
    int row_stride, plane_stride;  // in words of shared memory
    float cos;
    int row_pair_count;
    RowPair row_pairs[MOST_ROW_PAIRS];
};

// Steps along x count in the direction that the voter points. One that points backward meets its intervals' ends in
// reverse, so its weight is negated.
struct Voter {
    Zyx<float> g;
    float a;
    u32 weight;
    u32 address;  // of its step 0, less WHOLE_BITS steps
    int step_bytes;

    DEVICE void add(int row_bytes, float near, float far, bool wanted) const {
        const float first = __fadd_ru(near, WHOLE);
        const float end = __fadd_rd(far, WHOLE + 1);
        if (wanted & first < end) {
            add_shared(address + row_bytes + step_bytes * __float_as_uint(first), weight);
            add_shared(address + row_bytes + step_bytes * __float_as_uint(end), -weight);
        }
    }
};

template <bool OPEN> DEVICE void cast(const Voter& v, bool active, const Plan& plan) {
    const float over_a = __fdividef(1, fabsf(v.a));
    const float squared_cos = plan.cos * plan.cos;
    if (OPEN) v.add(0, 1, plan.reach.x, active);
#pragma unroll 2
    for (int i = 0; i < plan.row_pair_count; i++) {
        const RowPair row = plan.row_pairs[i];
        const float k = fmaf(v.g.y, row.oy, __fmul_rn(v.g.z, row.oz));
        const float p = fmaf(row.oy, row.oy, __fmul_rn(row.oz, row.oz));
        const float discriminant = fmaf(k, k, -__fmul_rn(v.a, p));
        const bool meets_cone = active & discriminant >= 0;
        // The roots, in the form that also holds near a = 0
        const float q = fmaf(plan.cos, fast_sqrt(discriminant), fmaf(fabsf(k), fabsf(v.g.x), 1e-30f));
        const float near = __fdividef(fmaf(-k, k, squared_cos * p), q);
        const int faced = k < 0 ? -row.bytes : row.bytes;
        v.add(faced, fmaxf(near, -row.half), OPEN ? row.half : fminf(q * over_a, row.half), meets_cone);
        if (OPEN) v.add(-faced, q * over_a, row.half, meets_cone);
    }
}

// `changes` are zeros in the volume's shape.
KERNEL __launch_bounds__(1024) vote_boxes(
    const float* __restrict__ gradient, const __grid_constant__ Plan plan, const Scale* chosen_scale, i64 first_box, u32* changes
) {
    const Scale scale = *chosen_scale;
    const Zyx<int> shape = plan.shape, reach = plan.reach;
    const int lines = plan.box_planes * plan.box_rows;
    const int planes = plan.box_planes + 2 * reach.z, rows = plan.box_rows + 2 * reach.y;

    extern __shared__ u32 tile[];  // the differences along x, and then the list
    u16* list = (u16*)(tile + planes * plan.plane_stride);  // voters: closed ones from its start, and open ones from its end
    __shared__ int listed[2];
    __shared__ int next_warpful;
    if (threadIdx.x == 0) listed[0] = listed[1] = 0, next_warpful = warp_count();
    for (int i = threadIdx.x; i < planes * plan.plane_stride; i += blockDim.x) tile[i] = 0;
    __syncthreads();

    const int across = (shape.x + BOX_WIDTH - 1) / BOX_WIDTH;
    const int down = (shape.y + plan.box_rows - 1) / plan.box_rows;
    const int box = first_box + blockIdx.x;
    const Zyx<int> origin{box / across / down * plan.box_planes, box / across % down * plan.box_rows, box % across * BOX_WIDTH};

    auto load_voter = [&](int number) {
        const int line = number / BOX_WIDTH;
        const Zyx<int> in_box{line / plan.box_rows, line % plan.box_rows, number % BOX_WIDTH};
        const Zyx<int> at{origin.z + in_box.z, origin.y + in_box.y, origin.x + in_box.x};
        Zyx<float> g{0, 0, 0};
        if (at.z < shape.z && at.y < shape.y && at.x < shape.x)
            g = ((const Zyx<float>*)gradient)[((i64)at.z * shape.y + at.y) * shape.x + at.x];
        const u32 weight = split_voter(g, scale);
        const bool is_backward = g.x < 0;
        const int step_bytes = is_backward ? -4 : 4;
        const int word = (in_box.z + reach.z) * plan.plane_stride + (in_box.y + reach.y) * plan.row_stride + in_box.x + reach.x;
        const u32 address = __cvta_generic_to_shared(tile + word + is_backward) - step_bytes * WHOLE_BITS;
        return Voter{g, plan.cos * plan.cos - g.x * g.x, is_backward ? -weight : weight, address, step_bytes};
    };
    auto place_in_list = [&](bool is_open, int index) { return is_open ? lines * BOX_WIDTH - 1 - index : index; };

    for (int number = threadIdx.x; number < lines * BOX_WIDTH; number += blockDim.x) {
        const Voter voter = load_voter(number);
        for (int is_open = 0; is_open < 2; is_open++) {
            const bool is_listed = voter.weight && (voter.a <= 0) == is_open;
            const u32 lanes = __ballot_sync(ALL_LANES, is_listed);
            const int first = from_lane(lane_id() ? 0 : atomicAdd(listed + is_open, __popc(lanes)), 0);
            if (is_listed) list[place_in_list(is_open, first + __popc(lanes & ((1u << lane_id()) - 1)))] = number;
        }
    }
    __syncthreads();

    // Open voters take longer, so they come first.
    const int open_warpfuls = (listed[1] + 31) / 32;
    const int warpfuls = open_warpfuls + (listed[0] + 31) / 32;
    auto take_warpful = [&] { return from_lane(lane_id() ? 0 : atomicAdd(&next_warpful, 1), 0); };
    for (int warpful = warp_id(); warpful < warpfuls; warpful = take_warpful()) {
        const bool is_open = warpful < open_warpfuls;
        const int index = (is_open ? warpful : warpful - open_warpfuls) * 32 + lane_id();
        const bool active = index < listed[is_open];
        const Voter voter = load_voter(active ? list[place_in_list(is_open, index)] : 0);
        if (is_open) cast<true>(voter, active, plan);
        else cast<false>(voter, active, plan);
    }
    asm volatile("" ::: "memory");  // the compiler cannot see that `add_shared` wrote to the tile
    __syncthreads();

    // What lies before the volume's first column counts in that column.
    for (int line = warp_id(); line < planes * rows; line += warp_count()) {
        const int z = origin.z - reach.z + line / rows, y = origin.y - reach.y + line % rows;
        if ((u32)z >= shape.z || (u32)y >= shape.y) continue;
        const u32* row = tile + line / rows * plan.plane_stride + line % rows * plan.row_stride;
        for (int column = lane_id(); column <= BOX_WIDTH + 2 * reach.x; column += 32) {
            const int x = origin.x - reach.x + column;
            if (row[column] && x < shape.x) atomicAdd(changes + ((i64)z * shape.y + y) * shape.x + max(x, 0), row[column]);
        }
    }
}

// A warp for each line: the running sum of its differences, as floats in their place.
KERNEL sum_lines(u32* changes, i64 lines, i64 width, const Scale* scale) {
    const i64 line = thread_index() / 32;
    if (line >= lines) return;
    u32* row = changes + line * width;
    u32 carried = 0;
    for (int x = lane_id(); x - lane_id() < width; x += 32) {
        const u32 total = carried + warp_running_sum(x < width ? row[x] : 0);
        if (x < width) row[x] = __float_as_uint(total * (1 / scale->factor));
        carried = from_lane(total, 31);
    }
}
