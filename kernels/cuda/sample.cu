// Exact farthest point sampling, many picks at a time.
//
// A point's gap is its squared distance to the nearest pick. Points rank by gap, then by lower index; ranks only fall.
// Say p *reaches* q when picking p would lower q's gap. If p outranks every point that it reaches, then nothing picked
// before p can change p, and p changes nothing picked before it: p can be picked now, and its gap is final. A round
// takes all such points at once. Sorting the picks by their gaps afterwards gives the sequential order.
//
// Points lie along a Hilbert curve in buckets of 32, and buckets in groups of 32; each has a box and a best point.
// A team of blocks shares a cloud, and each block alone writes its own run of buckets. In a round the blocks propose
// their buckets' best points, veto the proposals that their own points outrank, and apply those that are left.

#include "common.cuh"

constexpr u32 FIRST_GAP = 0x7fffffff;  // above infinity, which other gaps can reach

// CuPy compiles with denormals flushed to zero; these two keep them, and are never fused.
DEVICE float times(float a, float b) { asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
DEVICE float plus(float a, float b) { asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }

// Gaps are held as the bits of their floats, which order alike.
DEVICE u32 squared(float dx, float dy, float dz) {
    return __float_as_uint(plus(plus(times(dx, dx), times(dy, dy)), times(dz, dz)));
}

struct __align__(16) Point {
    float x, y, z;
    u32 gap;

    DEVICE u32 distance_to(const Point& other) const { return squared(x - other.x, y - other.y, z - other.z); }
    DEVICE Point in_lane(int lane) const { return {from_lane(x, lane), from_lane(y, lane), from_lane(z, lane), from_lane(gap, lane)}; }
};

// `tie` is the point's index with its bits flipped.
DEVICE u64 rank_of(u32 gap, u32 tie) { return (u64)gap << 32 | tie; }

DEVICE u64 warp_best(u32 gap, u32 tie) {
    const u32 largest = warp_max(gap);
    return rank_of(largest, warp_max(gap == largest ? tie : 0));
}

struct __align__(16) Node {
    Point best;
    float3 low;
    u32 tie;
    float3 high;

    DEVICE u64 rank() const { return rank_of(best.gap, tie); }

    // Rounding is monotonic, so this never exceeds the computed distance to a point in the box.
    DEVICE bool may_be_reached_by(const Point& p) const {
        auto outside = [](float v, float low, float high) { return fmaxf(fmaxf(low - v, v - high), 0); };
        return squared(outside(p.x, low.x, high.x), outside(p.y, low.y, high.y), outside(p.z, low.z, high.z)) < best.gap;
    }

    // Takes the best of the warp's points.
    DEVICE void set_best(const Point& point, u32 point_tie) {
        const u32 winners = __ballot_sync(ALL_LANES, rank_of(point.gap, point_tie) == warp_best(point.gap, point_tie));
        if (lane_id() == __ffs(winners) - 1) best = point, tie = point_tie;
    }

    // Takes the box around the warp's boxes.
    DEVICE void set_box(float3 a, float3 b) {
        a = {-warp_max(-a.x), -warp_max(-a.y), -warp_max(-a.z)};
        b = {warp_max(b.x), warp_max(b.y), warp_max(b.z)};
        if (lane_id() == 0) low = a, high = b;
    }
};

struct __align__(16) Proposal {
    Point point;
    u32 tie, vetoed;
};

// Each counter has two copies, used in turn, so that one can be cleared while the other is in use.
struct __align__(128) Counters { u32 arrivals, proposed[2], settled[2]; };

struct Job { i64 cloud, begin, size, count, first_bucket, team, member; };

// What one block owns. Lanes past the end of a level repeat its last node, which changes no result.
struct Region {
    Point* points;
    u32* ties;
    Node *buckets, *groups;
    int bucket_count, group_count;

    DEVICE Node& bucket_of(int group) const { return buckets[min(group * 32 + lane_id(), bucket_count - 1)]; }
    DEVICE Node& group_from(int first) const { return groups[min(first + lane_id(), group_count - 1)]; }

    // One warp looks for a point here that outranks p and that p reaches.
    DEVICE bool vetoes(const Point& p, u64 rank) const {
        bool found = false;
        auto suspects = [&](const Node node, bool exists) {
            const bool above = exists && node.rank() > rank;
            found = __any_sync(ALL_LANES, above && p.distance_to(node.best) < node.best.gap);
            return __ballot_sync(ALL_LANES, above && node.may_be_reached_by(p));
        };
        for (int first = 0; first < group_count && !found; first += 32)
            for (u32 near_groups = suspects(group_from(first), first + lane_id() < group_count); near_groups && !found;) {
                const int group = first + pop_lane(near_groups);
                for (u32 near = suspects(bucket_of(group), group * 32 + lane_id() < bucket_count); near && !found;) {
                    const i64 i = (group * 32ll + pop_lane(near)) * 32 + lane_id();
                    const Point q = points[i];
                    found = __any_sync(ALL_LANES, rank_of(q.gap, ties[i]) > rank && p.distance_to(q) < q.gap);
                }
            }
        return found;
    }

    DEVICE void apply(const Point* picks, int count) const {
        for (int b = warp_id(); b < bucket_count; b += warp_count()) {
            const Node node = buckets[b];
            const i64 i = b * 32ll + lane_id();
            Point point;
            u32 tie;
            bool loaded = false;
            for (int first = 0; first < count; first += 32) {
                u32 near = __ballot_sync(ALL_LANES, first + lane_id() < count && node.may_be_reached_by(picks[first + lane_id()]));
                if (near && !loaded) point = points[i], tie = ties[i], loaded = true;
                while (near) point.gap = min(point.gap, point.distance_to(picks[first + pop_lane(near)]));
            }
            if (loaded) {
                points[i].gap = point.gap;
                buckets[b].set_best(point, tie);
            }
        }
    }

    // Proposes each bucket's best point, unless that of another bucket in its group vetoes it already.
    DEVICE void propose(Proposal* list, u32* listed) const {
        for (int group = warp_id(); group < group_count; group += warp_count()) {
            const Point own = bucket_of(group).best;
            const u32 tie = bucket_of(group).tie;
            groups[group].set_best(own, tie);
            bool free = own.gap > 0 && group * 32 + lane_id() < bucket_count;
#pragma unroll 8
            for (int lane = 0; lane < 32; lane++) {
                const Point other = own.in_lane(lane);
                free &= !(rank_of(other.gap, from_lane(tie, lane)) > rank_of(own.gap, tie) & own.distance_to(other) < other.gap);
            }
            const u32 chosen = __ballot_sync(ALL_LANES, free);
            const u32 slot = from_lane(lane_id() == 0 && chosen ? atomicAdd(listed, __popc(chosen)) : 0, 0);
            if (free) list[slot + __popc(chosen & ((1u << lane_id()) - 1))] = {own, tie, 0};
        }
    }
};

// `keys` sort into the answer: the cloud above, and below it the flipped gap at which the point was picked.
KERNEL __launch_bounds__(1024) sample_in_rounds(
    const float* coordinates, const i64* order, const Job* jobs, i64 first, double floor, Point* points, u32* ties,
    Node* buckets, Node* groups, Proposal* lists, i64 list_stride, Counters* all_counters, u64* keys
) {
    __shared__ Point picks[2048];
    __shared__ int pick_count;
    __shared__ Node whole;
    __shared__ u64 warp_tops[32];

    const Job job = jobs[blockIdx.x];
    const i64 cloud_buckets = (job.size + 31) / 32, own_first = cloud_buckets * job.member / job.team;
    const i64 base = job.first_bucket + own_first;
    const int own_buckets = cloud_buckets * (job.member + 1) / job.team - own_first;
    const Region own{points + 32 * base, ties + 32 * base, buckets + base, groups + base, own_buckets, (own_buckets + 31) / 32};
    Counters& counters = all_counters[job.cloud];
    Barrier barrier{&counters.arrivals, (u32)job.team, 0};
    const bool leader = job.member == 0 && threadIdx.x == 0;
    coordinates += 3 * job.begin, order += job.begin, keys += job.begin, lists += job.first_bucket;
    auto key_of = [&](u32 gap) { return (u64)job.cloud << 32 | ~gap; };
    auto point_at = [&](i64 i) { return Point{coordinates[3 * i], coordinates[3 * i + 1], coordinates[3 * i + 2], 0}; };

    for (int b = warp_id(); b < own.bucket_count; b += warp_count()) {
        const i64 place = (own_first + b) * 32 + lane_id(), index = order[min(place, job.size - 1)] - job.begin;
        Point point = point_at(index);
        if (place < job.size) {
            point.gap = point.distance_to(point_at(first));
            keys[index] = key_of(index == first ? FIRST_GAP : 0);
        }
        own.points[b * 32ll + lane_id()] = point;
        own.ties[b * 32ll + lane_id()] = ~(u32)index;
        own.buckets[b].set_box({point.x, point.y, point.z}, {point.x, point.y, point.z});
        own.buckets[b].set_best(point, ~(u32)index);
    }
    __syncthreads();
    for (int g = warp_id(); g < own.group_count; g += warp_count()) own.groups[g].set_box(own.bucket_of(g).low, own.bucket_of(g).high);
    if (threadIdx.x == 0) pick_count = 0;
    __syncthreads();
    if (warp_id() == 0) {
        float3 low = own.groups[0].low, high = own.groups[0].high;
        for (int g = 0; g < own.group_count; g += 32) {
            const float3 a = own.group_from(g).low, b = own.group_from(g).high;
            low = {fminf(low.x, a.x), fminf(low.y, a.y), fminf(low.z, a.z)};
            high = {fmaxf(high.x, b.x), fmaxf(high.y, b.y), fmaxf(high.z, b.z)};
        }
        whole.set_box(low, high);
    }

    i64 picked = 1;
    for (int turn = 0;; turn ^= 1) {
        Proposal* list = lists + turn * list_stride;
        own.propose(list, &counters.proposed[turn]);
        barrier.wait();
        const u32 proposed = *(volatile u32*)&counters.proposed[turn];
        if (proposed == 0) break;
        if (leader) counters.proposed[turn ^ 1] = counters.settled[turn ^ 1] = 0;

        Node region = whole;
        u32 largest = 0;
        for (int g = 0; g < own.group_count; g += 32) largest = max(largest, own.group_from(g).best.gap);
        region.best.gap = warp_max(largest);
        u64 top = 0;
        // Neighbours in the list concern the same block, so they go to different warps.
        for (u32 i = lane_id() * 32 + warp_id(); i - lane_id() * 32 < proposed; i += 1024) {
            const Proposal proposal = list[min(i, proposed - 1)];
            const u64 rank = rank_of(proposal.point.gap, proposal.tie);
            top = max(top, rank);
            const bool open = i < proposed && !proposal.vetoed && proposal.point.gap <= region.best.gap;
            for (u32 near = __ballot_sync(ALL_LANES, open && region.may_be_reached_by(proposal.point)); near;) {
                const int lane = pop_lane(near);
                if (own.vetoes(proposal.point.in_lane(lane), from_lane(rank, lane)) && lane == lane_id()) list[i].vetoed = 1;
            }
        }
        top = warp_best(top >> 32, top);
        if (lane_id() == 0) warp_tops[warp_id()] = top;
        __syncthreads();
        top = warp_best(warp_tops[lane_id()] >> 32, warp_tops[lane_id()]);

        // The best proposal is the best point left, so the picks that outrank it are the start of the answer.
        if (picked >= job.count) {
            u32 settled = 0;
#pragma unroll 4
            for (i64 i = own_first * 32 + threadIdx.x; i < min((own_first + own_buckets) * 32, job.size); i += 1024)
                settled += rank_of(~(u32)keys[i], ~(u32)i) > top;
            settled = warp_sum(settled);
            if (lane_id() == 0 && settled) atomicAdd(&counters.settled[turn], settled);
        }
        barrier.wait();
        if (picked >= job.count && *(volatile u32*)&counters.settled[turn] >= job.count) break;

        for (u32 start = 0; start < proposed; start += 1024) {
            const u32 i = start + threadIdx.x;
            const Proposal proposal = list[min(i, proposed - 1)];
            const bool taken = i < proposed && !proposal.vetoed;
            if (taken && i % (u32)job.team == job.member) keys[~proposal.tie] = key_of(proposal.point.gap);
            const bool near = taken && region.may_be_reached_by(proposal.point);
            const int slot = near ? atomicAdd(&pick_count, 1) : 0;
            if (near) picks[slot] = proposal.point;
            picked += __syncthreads_count(taken);
            if (start + 1024 >= proposed || __syncthreads_or(slot >= 1024)) {
                if (const int count = pick_count) own.apply(picks, count);
                __syncthreads();
                if (threadIdx.x == 0) pick_count = 0;
                if (start + 1024 < proposed) __syncthreads();
            }
        }
        if (__uint_as_float(top >> 32) <= floor) break;
    }
}

KERNEL take_picks(const u64* keys, const i64* order, const i64* ends, const i64* pick_ends, i64 clouds, i64* picks, u32* gaps) {
    const i64 i = thread_index();
    if (i >= pick_ends[clouds - 1]) return;
    const i64 cloud = count_up_to(pick_ends, clouds, i);
    picks[i] = order[cloud ? i - pick_ends[cloud - 1] + ends[cloud - 1] : i];
    gaps[i] = min(~(u32)keys[picks[i]], 0x7f800000u);
}

// A small cloud is quicker one pick at a time: a block holds it in registers and needs one barrier for each pick.
constexpr int PER_THREAD = 8;

KERNEL __launch_bounds__(256) sample_in_registers(
    const float* coordinates, const i64* ends, const i64* pick_ends, i64 first, i64* picks, u32* gaps
) {
    __shared__ Point points[256 * PER_THREAD];
    __shared__ u64 warp_tops[2][8];
    const i64 begin = blockIdx.x ? ends[blockIdx.x - 1] : 0, first_pick = blockIdx.x ? pick_ends[blockIdx.x - 1] : 0;
    const int size = ends[blockIdx.x] - begin, count = pick_ends[blockIdx.x] - first_pick;
    if (count == 0) return;
    // Here a gap is one more than its bits, and 0 marks a pick: so the duplicates of a pick still outrank it.
    Point own[PER_THREAD];
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        const int i = k * blockDim.x + threadIdx.x;
        const float* p = coordinates + 3 * (begin + min(i, size - 1));
        points[i] = own[k] = {p[0], p[1], p[2], i < size ? 0x7f800001u : 0};
    }
    __syncthreads();

    u64 top = rank_of(0x7f800001, ~(u32)first);
    for (int n = 0; n < count; n++) {
        const u32 index = ~(u32)top;
        if (threadIdx.x == 0) picks[first_pick + n] = begin + index, gaps[first_pick + n] = (top >> 32) - 1;
        const Point pick = points[index];
        u32 gap = 0, tie = 0;
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++) {
            const u32 i = k * blockDim.x + threadIdx.x;
            own[k].gap = i == index ? 0 : min(own[k].gap, own[k].distance_to(pick) + 1);
            if (own[k].gap > gap) gap = own[k].gap, tie = ~i;
        }
        top = warp_best(gap, tie);
        if (lane_id() == 0) warp_tops[n & 1][warp_id()] = top;
        __syncthreads();
#pragma unroll
        for (int w = 0; w < 8; w++)
            if (w < warp_count()) top = max(top, warp_tops[n & 1][w]);
    }
}
