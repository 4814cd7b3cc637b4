// Exact farthest point sampling, many picks at a time.
//
// A point's gap is its squared distance to the nearest pick. Points rank by gap, then by lower index; ranks only fall.
// Say p *reaches* q when picking p would lower q's gap. If p outranks every point that it reaches, then nothing picked
// before p can change p, and p changes nothing picked before it: p can be picked now, and its gap is final. A round
// takes all such points at once. Sorting the picks by their gaps afterwards gives the sequential order.
//
// Points lie along a Hilbert curve in buckets of 32, and buckets in groups; each has a box and a best point.
// A team of blocks shares a cloud, and each block alone writes its own run of buckets. In a round the blocks propose
// their buckets' best points, veto the proposals that their own points outrank, and apply those that are left.

#include "vectors.cuh"

constexpr int THREADS = 1024;  // in a block of `sample_in_rounds`, as in sample.py
constexpr u32 FIRST_GAP = 0x7fffffff;  // above infinity, which other gaps can reach

// Points whose gap is under this share of the largest wait, or easy regions would run ahead and sample in vain.
constexpr float LEAD = 0.7f;

// CuPy compiles with denormals flushed to zero; these two keep them, and are never fused.
DEVICE float times(float a, float b) {
    asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE float plus(float a, float b) {
    asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// Gaps are held as the bits of their floats, which order alike.
DEVICE u32 squared(float dx, float dy, float dz) {
    return __float_as_uint(plus(plus(times(dx, dx), times(dy, dy)), times(dz, dz)));
}

struct __align__(16) Point {
    float x, y, z;
    u32 gap;

    DEVICE u32 distance_to(const Point& other) const { return squared(x - other.x, y - other.y, z - other.z); }

    DEVICE Point in_lane(int lane) const {
        return {from_lane(x, lane), from_lane(y, lane), from_lane(z, lane), from_lane(gap, lane)};
    }
};

// A point that is not finite would never be lowered, and be picked for ever.
DEVICE Point point_from(const float* p) {
    return isfinite(p[0]) && isfinite(p[1]) && isfinite(p[2]) ? Point{p[0], p[1], p[2], 0} : Point{};
}

// `tie` is the point's index with its bits flipped.
DEVICE u64 rank_of(u32 gap, u32 tie) { return (u64)gap << 32 | tie; }

// The highest rank in the warp.
DEVICE u64 warp_best(u32 gap, u32 tie) {
    const u32 largest = warp_max(gap);
    return rank_of(largest, warp_max(gap == largest ? tie : 0));
}

// A bucket or a group: its best point with that point's tie, and its box.
struct __align__(16) Node {
    Point best;
    float3 low;
    u32 tie;
    float3 high;

    DEVICE u64 rank() const { return rank_of(best.gap, tie); }

    // Rounding is monotonic, so this never exceeds the computed distance to a point in the box.
    DEVICE bool may_be_reached_by(const Point& p) const {
        auto outside = [](float v, float low, float high) { return fmaxf(fmaxf(low - v, v - high), 0); };
        const float dx = outside(p.x, low.x, high.x);
        const float dy = outside(p.y, low.y, high.y);
        const float dz = outside(p.z, low.z, high.z);
        return squared(dx, dy, dz) < best.gap;
    }

    // Takes the best of the warp's points.
    DEVICE void set_best(const Point& point, u32 point_tie) {
        const u32 winners = __ballot_sync(ALL_LANES, rank_of(point.gap, point_tie) == warp_best(point.gap, point_tie));
        if (lane_id() == __ffs(winners) - 1) {
            best = point;
            tie = point_tie;
        }
    }

    // Takes the box around the warp's boxes.
    DEVICE void set_box(float3 a, float3 b) {
        a = {-warp_max(-a.x), -warp_max(-a.y), -warp_max(-a.z)};
        b = {warp_max(b.x), warp_max(b.y), warp_max(b.z)};
        if (lane_id() == 0) {
            low = a;
            high = b;
        }
    }
};

struct __align__(16) Proposal {
    Point point;
    u32 tie;
    u32 member;  // the block of the team that proposed it
    u32 vetoed;
};

// Each counter has two copies, used in turn, so that one can be cleared while the other is in use.
struct __align__(128) Counters {
    u32 arrivals;  // at the team's barrier
    u32 proposed[2];
    u32 settled[2];  // picks whose place in the order is final
};

// One block's task.
struct Job {
    i64 cloud;
    i64 begin, size;  // the cloud's points
    i64 count;  // of the picks wanted
    i64 first_bucket;
    i64 team;  // the number of blocks that share the cloud
    i64 member;  // which of them this is
};

// What one block owns. A group has up to 32 buckets, and fewer where that gives every warp a group.
// Lanes past the end of a level repeat its last node, which changes no result.
struct Region {
    Point* points;
    u32* ties;
    Node *buckets, *groups;
    int bucket_count, group_size, group_count;

    DEVICE int buckets_in(int group) const { return min(group_size, bucket_count - group * group_size); }

    // This lane's bucket of a group, and its group of the 32 from `first`.
    DEVICE Node& bucket_of(int group) const {
        return buckets[group * group_size + min(lane_id(), buckets_in(group) - 1)];
    }
    DEVICE Node& group_from(int first) const { return groups[min(first + lane_id(), group_count - 1)]; }

    // One warp looks for a point here that outranks p and that p reaches. A needless veto only delays p, so a node
    // that is small beside its gap vetoes unopened: opening all those on the rim of p's reach would take far longer.
    DEVICE bool vetoes(const Point& p, u64 rank) const {
        bool found = false;
        // Gives the lanes whose node may hold such a point, and sets `found` where one need not be opened.
        auto candidates = [&](const Node node, bool exists) {
            const bool candidate = exists && node.rank() > rank && node.may_be_reached_by(p);
            const float3 side = node.high - node.low;
            const bool small = 4 * dot(side, side) < __uint_as_float(node.best.gap);
            found = __any_sync(ALL_LANES, candidate && (small || p.distance_to(node.best) < node.best.gap));
            return __ballot_sync(ALL_LANES, candidate);
        };
        // Try all groups unopened before opening any.
        for (int first = 32; first < group_count && !found; first += 32) candidates(group_from(first), true);
        for (int first = 0; first < group_count && !found; first += 32) {
            u32 near_groups = candidates(group_from(first), first + lane_id() < group_count);
            while (near_groups && !found) {
                const int group = first + pop_lane(near_groups);
                u32 near_buckets = candidates(bucket_of(group), lane_id() < buckets_in(group));
                while (near_buckets && !found) {
                    const i64 i = ((i64)group * group_size + pop_lane(near_buckets)) * 32 + lane_id();
                    const Point q = points[i];
                    found = __any_sync(ALL_LANES, rank_of(q.gap, ties[i]) > rank && p.distance_to(q) < q.gap);
                }
            }
        }
        return found;
    }

    // One warp lowers the gaps of a group by up to 32 picks, one in each of the `lanes`.
    DEVICE void lower(int group, const Point& pick, u32 lanes) const {
        const Node node = bucket_of(group);
        u32 reaching = 0;  // the lanes whose pick may reach this lane's bucket
        while (lanes) {
            const int lane = pop_lane(lanes);
            reaching |= (u32)node.may_be_reached_by(pick.in_lane(lane)) << lane;
        }
        const i64 first = (i64)group * group_size * 32 + lane_id();
        u32 touched = __ballot_sync(ALL_LANES, reaching && lane_id() < buckets_in(group));
        if (!touched) return;
        // The next bucket's points are on their way while this one's are used.
        Point next = points[first + 32 * (__ffs(touched) - 1)];
        u32 next_tie = ties[first + 32 * (__ffs(touched) - 1)];
        while (touched) {
            const int bucket = pop_lane(touched);
            Point point = next;
            const u32 tie = next_tie;
            const u32 before = point.gap;
            if (touched) {
                next = points[first + 32 * (__ffs(touched) - 1)];
                next_tie = ties[first + 32 * (__ffs(touched) - 1)];
            }
            for (u32 near = from_lane(reaching, bucket); near;)
                point.gap = min(point.gap, point.distance_to(pick.in_lane(pop_lane(near))));
            if (point.gap != before) points[first + 32 * bucket].gap = point.gap;
            if (__any_sync(ALL_LANES, point.gap != before)) buckets[group * group_size + bucket].set_best(point, tie);
        }
        __syncwarp();
        groups[group].set_best(bucket_of(group).best, bucket_of(group).tie);
        __syncwarp();
    }

    // Lowers the region's gaps. A warp takes a group, and gathers the picks that may reach it, one in each lane.
    DEVICE void apply(const Point* picks, int count) const {
        for (int group = warp_id(); group < group_count; group += warp_count()) {
            const Node node = groups[group];
            Point gathered{};
            int held = 0;
            for (int first = 0; first < count; first += 32) {
                const bool reaches = first + lane_id() < count && node.may_be_reached_by(picks[first + lane_id()]);
                for (u32 near = __ballot_sync(ALL_LANES, reaches); near;) {
                    const int pick = first + pop_lane(near);
                    if (lane_id() == held) gathered = picks[pick];
                    held++;
                    if (held == 32) {
                        lower(group, gathered, ALL_LANES);
                        held = 0;
                    }
                }
            }
            if (held) lower(group, gathered, (1u << held) - 1);
        }
    }

    // Proposes each bucket's best point, if its gap is at least `least_gap` and nothing in this region vetoes it.
    DEVICE void propose(u32 least_gap, u32 member, Proposal* list, u32* listed) const {
        for (int group = warp_id(); group < group_count; group += warp_count()) {
            const Point point = bucket_of(group).best;
            const u32 tie = bucket_of(group).tie;
            const u64 rank = rank_of(point.gap, tie);
            bool eligible = point.gap >= least_gap && lane_id() < buckets_in(group);
            // The group's other best points are in registers, so they are tried first.
            for (u32 rivals = __ballot_sync(ALL_LANES, eligible); rivals;) {
                const int lane = pop_lane(rivals);
                const Point other = point.in_lane(lane);
                const bool outranked = rank_of(other.gap, from_lane(tie, lane)) > rank;
                eligible &= !(outranked & point.distance_to(other) < other.gap);
            }
            for (u32 left = __ballot_sync(ALL_LANES, eligible); left;) {
                const int lane = pop_lane(left);
                if (vetoes(point.in_lane(lane), from_lane(rank, lane)) && lane == lane_id()) eligible = false;
            }
            // One atomic reserves the whole warp's places in the list.
            const u32 chosen = __ballot_sync(ALL_LANES, eligible);
            const u32 slot = from_lane(lane_id() == 0 && chosen ? atomicAdd(listed, __popc(chosen)) : 0, 0);
            if (eligible) list[slot + __popc(chosen & ((1u << lane_id()) - 1))] = {point, tie, member, 0};
        }
    }
};

// What a block carries from one launch to the next. It begins as zeros.
struct Progress {
    i64 picked;
    u32 least_gap;
    u32 barrier_goal;
    i64 is_finished;
};

// A launch runs an even number of `rounds` at most.
// `keys` sort into the answer: the cloud above, and below it the flipped gap at which the point was picked.
KERNEL __launch_bounds__(THREADS) sample_in_rounds(
    const float* coordinates, const i64* order, const Job* jobs, i64 first, double floor, Point* points, u32* ties,
    Node* buckets, Node* groups, Proposal* lists, i64 list_stride, Counters* all_counters, u64* keys,
    i64 rounds, Progress* all_progress
) {
    __shared__ Point picks[2 * THREADS];  // applied when half full, so that one more from each thread always fits
    __shared__ int pick_count;
    __shared__ Node region_box;
    __shared__ u64 warp_tops[32];

    const Progress progress = all_progress[blockIdx.x];
    if (progress.is_finished) return;
    const bool is_new = progress.picked == 0;
    const Job job = jobs[blockIdx.x];
    const i64 cloud_buckets = (job.size + 31) / 32;
    const i64 first_bucket = cloud_buckets * job.member / job.team;  // in the cloud
    const i64 base = job.first_bucket + first_bucket;  // in the batch
    const int bucket_count = cloud_buckets * (job.member + 1) / job.team - first_bucket;
    // At most 32 buckets, in such a way that the 32 warps get about as many groups each.
    const int group_size = (bucket_count - 1) / (32 * ((bucket_count + THREADS - 1) / THREADS)) + 1;
    const Region region{
        points + 32 * base, ties + 32 * base, buckets + base, groups + base,
        bucket_count, group_size, (bucket_count - 1) / group_size + 1,
    };
    Counters& counters = all_counters[job.cloud];
    Barrier barrier{&counters.arrivals, (u32)job.team, progress.barrier_goal};
    const bool leader = job.member == 0 && threadIdx.x == 0;
    coordinates += 3 * job.begin;
    order += job.begin;
    keys += job.begin;
    lists += job.first_bucket;
    auto key_of = [&](u32 gap) { return (u64)job.cloud << 32 | ~gap; };
    auto point_at = [&](i64 i) { return point_from(coordinates + 3 * i); };

    // Fill the buckets with their points and the gaps to the first pick; then the groups, then the region's box.
    for (int b = warp_id(); b < region.bucket_count && is_new; b += warp_count()) {
        const i64 place = (first_bucket + b) * 32 + lane_id();
        const i64 index = order[min(place, job.size - 1)] - job.begin;
        Point point = point_at(index);
        if (place < job.size) {
            point.gap = point.distance_to(point_at(first));
            keys[index] = key_of(index == first ? FIRST_GAP : 0);
        }
        region.points[b * 32ll + lane_id()] = point;
        region.ties[b * 32ll + lane_id()] = ~(u32)index;
        region.buckets[b].set_box({point.x, point.y, point.z}, {point.x, point.y, point.z});
        region.buckets[b].set_best(point, ~(u32)index);
    }
    __syncthreads();
    for (int g = warp_id(); g < region.group_count && is_new; g += warp_count()) {
        region.groups[g].set_box(region.bucket_of(g).low, region.bucket_of(g).high);
        region.groups[g].set_best(region.bucket_of(g).best, region.bucket_of(g).tie);
    }
    if (threadIdx.x == 0) pick_count = 0;
    __syncthreads();
    if (warp_id() == 0) {
        float3 low = region.groups[0].low, high = region.groups[0].high;
        for (int g = 0; g < region.group_count; g += 32) {
            const float3 a = region.group_from(g).low, b = region.group_from(g).high;
            low = {fminf(low.x, a.x), fminf(low.y, a.y), fminf(low.z, a.z)};
            high = {fmaxf(high.x, b.x), fmaxf(high.y, b.y), fmaxf(high.z, b.z)};
        }
        region_box.set_box(low, high);
    }

    i64 picked = is_new ? 1 : progress.picked;
    u32 least_gap = is_new ? 1 : progress.least_gap;  // as bits: 1 is any gap above 0
    int rounds_left = rounds;
    for (int turn = 0; rounds_left > 0; turn ^= 1, rounds_left--) {
        // Propose.
        Proposal* list = lists + turn * list_stride;
        region.propose(least_gap, job.member, list, &counters.proposed[turn]);
        barrier.wait();
        const u32 proposed = *(volatile u32*)&counters.proposed[turn];
        if (proposed == 0 && least_gap == 1) break;
        if (leader) counters.proposed[turn ^ 1] = counters.settled[turn ^ 1] = 0;
        if (proposed == 0) {
            least_gap = 1;
            barrier.wait();
            continue;
        }

        // Veto the other blocks' proposals, and find the highest rank of all.
        Node root = region_box;
        u32 largest = 0;
        for (int g = 0; g < region.group_count; g += 32) largest = max(largest, region.group_from(g).best.gap);
        root.best.gap = warp_max(largest);
        u64 top = 0;
        // Neighbours in the list concern the same block, so they go to different warps.
        for (u32 i = lane_id() * 32 + warp_id(); i - lane_id() * 32 < proposed; i += THREADS) {
            const Proposal proposal = list[min(i, proposed - 1)];
            const u64 rank = rank_of(proposal.point.gap, proposal.tie);
            top = max(top, rank);
            const bool open = i < proposed && proposal.member != job.member && proposal.point.gap <= root.best.gap;
            for (u32 near = __ballot_sync(ALL_LANES, open && root.may_be_reached_by(proposal.point)); near;) {
                const int lane = pop_lane(near);
                const bool vetoed = region.vetoes(proposal.point.in_lane(lane), from_lane(rank, lane));
                if (vetoed && lane == lane_id()) list[i].vetoed = 1;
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
            for (i64 i = first_bucket * 32 + threadIdx.x; i < min((first_bucket + bucket_count) * 32, job.size); i += THREADS)
                settled += rank_of(~(u32)keys[i], ~(u32)i) > top;
            settled = warp_sum(settled);
            if (lane_id() == 0 && settled) atomicAdd(&counters.settled[turn], settled);
        }
        barrier.wait();
        if (picked >= job.count && *(volatile u32*)&counters.settled[turn] >= job.count) break;

        // Record the proposals that are left as picks, and apply those that may reach this region.
        for (u32 start = 0; start < proposed; start += THREADS) {
            const u32 i = start + threadIdx.x;
            const Proposal proposal = list[min(i, proposed - 1)];
            const bool taken = i < proposed && !proposal.vetoed;
            if (taken && i % (u32)job.team == job.member) keys[~proposal.tie] = key_of(proposal.point.gap);
            const bool near = taken && root.may_be_reached_by(proposal.point);
            const int slot = near ? atomicAdd(&pick_count, 1) : 0;
            if (near) picks[slot] = proposal.point;
            picked += __syncthreads_count(taken);
            if (start + THREADS >= proposed || __syncthreads_or(slot >= THREADS)) {
                if (const int count = pick_count) region.apply(picks, count);
                __syncthreads();
                if (threadIdx.x == 0) pick_count = 0;
                if (start + THREADS < proposed) __syncthreads();
            }
        }
        if (__uint_as_float(top >> 32) <= floor) break;
        least_gap = max(__float_as_uint(LEAD * __uint_as_float(top >> 32)), 1u);
    }
    if (threadIdx.x == 0) all_progress[blockIdx.x] = {picked, least_gap, barrier.goal, rounds_left > 0};
}

// `order` sorts the keys, so each cloud's picks are the start of its run.
KERNEL take_picks(
    const u64* keys, const i64* order, const i64* ends, const i64* pick_ends, i64 clouds, i64* picks, u32* gaps
) {
    const i64 i = thread_index();
    if (i >= pick_ends[clouds - 1]) return;
    const i64 cloud = count_up_to(pick_ends, clouds, i);
    picks[i] = order[cloud ? i - pick_ends[cloud - 1] + ends[cloud - 1] : i];
    gaps[i] = min(~(u32)keys[picks[i]], INFINITY_BITS);
}

// A small cloud is quicker one pick at a time: a block holds it in registers and needs one barrier for each pick.
// Points lie in the order of the threads, so among equal gaps the first thread has the lowest index.
constexpr int PER_THREAD = 8;  // points
constexpr int MOST_POINTS = 256 * PER_THREAD;  // in a cloud, as in sample.py
constexpr int MOST_CLOUDS = 128;  // in a launch: a `Batch` must fit the 4 KB of a kernel's arguments

// Passed by value, which is quicker than a copy to the device. Each cloud's points and picks start at these places.
struct Batch { i64 points[MOST_CLOUDS + 1], picks[MOST_CLOUDS + 1]; };

KERNEL __launch_bounds__(256) sample_in_registers(
    const float* coordinates, const __grid_constant__ Batch batch, i64 first, i64* picks, u32* gaps
) {
    __shared__ Point points[MOST_POINTS];
    __shared__ u16 order[MOST_POINTS];
    __shared__ uint2 warp_tops[2][8];  // each warp's best (gap, index), in two sets that are used in turn
    const i64 begin = batch.points[blockIdx.x];
    const i64 first_pick = batch.picks[blockIdx.x];
    const int size = batch.points[blockIdx.x + 1] - begin;
    const int count = batch.picks[blockIdx.x + 1] - first_pick;
    if (count == 0) return;
    for (int i = threadIdx.x; i < size; i += blockDim.x) points[i] = point_from(coordinates + 3 * (begin + i));
    if (threadIdx.x < 16) warp_tops[threadIdx.x / 8][threadIdx.x % 8] = {0, 0};
    __syncthreads();
    Point held[PER_THREAD];
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        const int i = threadIdx.x * PER_THREAD + k;
        held[k] = points[min(i, size - 1)];
        held[k].gap = i < size ? INFINITY_BITS : 0;
    }
    __syncthreads();

    uint2 top{INFINITY_BITS, (u32)first};  // the next pick's gap and index
    int done = 0;
    for (; done < count && top.x > 0; done++) {
        const Point pick{points[top.y].x, points[top.y].y, points[top.y].z, 0};
        if (threadIdx.x == 0) {
            order[done] = top.y;
            gaps[first_pick + done] = top.x;
        }
        u32 gap = 0;  // the largest that this thread holds
        u32 best = 0;  // the first of its points that has it
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++) {
            held[k].gap = min(held[k].gap, held[k].distance_to(pick));
            gap = max(gap, held[k].gap);
        }
        const u32 winners = __ballot_sync(ALL_LANES, gap == warp_max(gap));
#pragma unroll
        for (int k = PER_THREAD - 1; k >= 0; k--) best = held[k].gap == gap ? k : best;
        const bool first_winner = (winners & ((2u << lane_id()) - 1)) == 1u << lane_id();
        if (first_winner) warp_tops[done & 1][warp_id()] = {gap, threadIdx.x * PER_THREAD + best};
        __syncthreads();
        auto better = [](uint2 a, uint2 b) { return b.x > a.x ? b : a; };
        const uint2* tops = warp_tops[done & 1];
        const uint2 lower_top = better(better(tops[0], tops[1]), better(tops[2], tops[3]));
        const uint2 upper_top = better(better(tops[4], tops[5]), better(tops[6], tops[7]));
        top = better(lower_top, upper_top);
    }
    // Every point left lies on a pick: they follow in the order of their indices. A gap of 1 marks the picked ones.
    if (done < count && threadIdx.x == 0) {
        for (int n = 0; n < done; n++) points[order[n]].gap = 1;
        for (int i = 0; done < count; i++)
            if (points[i].gap == 0) {
                gaps[first_pick + done] = 0;
                order[done++] = i;
            }
    }
    __syncthreads();
    for (int n = threadIdx.x; n < count; n += blockDim.x) picks[first_pick + n] = begin + order[n];
}
