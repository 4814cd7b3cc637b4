// Matching shape features, and finding the matches that agree on one pose. A warp serves each query or match.
//
// A match of two points with their normals fixes a pose up to the sign of the normal and a turn about it. Every other
// match that keeps its distance and angles to that one votes for a sign and a turn. So all matches are tried as seeds,
// no random numbers are drawn, and a few right ones among thousands are enough.

#include "vectors.cuh"

constexpr int WORDS = 16, TURNS = 24, WARPS = 4;

KERNEL closest_features(const u32* __restrict__ queries, i64 count, const uint4* __restrict__ features, i64 size, int* closest) {
    const i64 query = thread_index() / 32;
    if (query >= count) return;
    u32 own[WORDS];
    for (int w = 0; w < WORDS; w++) own[w] = queries[query * WORDS + w];
    u64 best = 0;
    for (i64 i = lane_id(); i < size; i += 32) {
        u32 distance = 0;
#pragma unroll
        for (int w = 0; w < WORDS; w += 4) {
            const uint4 four = features[(i * WORDS + w) / 4];
            const u32 words[4] = {four.x, four.y, four.z, four.w};
            for (int k = 0; k < 4; k++) {
                const u32 steps = __vabsdiffu4(words[k], own[w + k]);
                distance = __dp4a(steps, steps, distance);
            }
        }
        best = max(best, ~((u64)distance << 32 | i));
    }
    closest[query] = (u32)~warp_max(best);
}

struct Match { float3 p, n, q, m; };

// The angle of d about n, in the frame of Duff and others.
DEVICE float bearing(float3 n, float3 d) {
    const float sign = n.z >= 0 ? 1 : -1, a = -1 / (sign + n.z), b = n.x * n.y * a;
    return atan2f(dot({b, sign + n.y * n.y * a, -n.y}, d), dot({1 + sign * n.x * n.x * a, sign * b, -sign * n.x}, d));
}

template <class Vote> DEVICE void poll(const Match& own, const Match* matches, int size, float tolerance, Vote vote) {
    for (int j = lane_id(); j < size; j += 32) {
        const Match other = matches[j];
        const float3 p = other.p - own.p, q = other.q - own.q;
        const float length = sqrtf(dot(p, p)), tilt = fabsf(dot(own.n, other.n)) - fabsf(dot(own.m, other.m));
        if (!(fabsf(length - sqrtf(dot(q, q))) < tolerance && length > 3 * tolerance && fabsf(tilt) < 0.25f)) continue;
        for (int flipped = 0; flipped < 2; flipped++)
            if (const float sign = 1 - 2 * flipped; fabsf(dot(p, own.n) - sign * dot(q, own.m)) < tolerance + 0.15f * length)
                vote(other, flipped, (int)(((sign * bearing(own.m, q) - bearing(own.n, p)) / 6.2831853f + 2) * TURNS) % TURNS);
    }
}

KERNEL agreeing_matches(const Match* __restrict__ matches, i64 size, double tolerance, double* out) {
    __shared__ u32 all_counts[WARPS][2][TURNS];
    const i64 seed = thread_index() / 32;
    if (seed >= size) return;
    const Match own = matches[seed];
    auto counts = all_counts[warp_id()];
    if (lane_id() < TURNS) counts[0][lane_id()] = counts[1][lane_id()] = 0;
    __syncwarp();
    poll(own, matches, size, tolerance, [&](const Match&, int flipped, int turn) { atomicAdd(&counts[flipped][turn], 1); });
    __syncwarp();
    u32 best = 0;  // the two neighbouring turns with the most votes
    for (int flipped = 0, turn = lane_id(); flipped < 2 && turn < TURNS; flipped++)
        best = max(best, (counts[flipped][turn] + counts[flipped][(turn + 1) % TURNS]) << 6 | flipped << 5 | turn);
    best = warp_max(best);
    double sums[16] = {};
    poll(own, matches, size, tolerance, [&](const Match& other, int flipped, int turn) {
        if (flipped != (best >> 5 & 1) || (turn + TURNS - (best & 31)) % TURNS >= 2) return;
        const float p[3] = {other.p.x, other.p.y, other.p.z}, q[3] = {other.q.x, other.q.y, other.q.z};
        sums[0]++;
        for (int a = 0; a < 3; a++) {
            sums[1 + a] += p[a], sums[4 + a] += q[a];
            for (int b = 0; b < 3; b++) sums[7 + 3 * a + b] += q[a] * p[b];
        }
    });
    for (int k = 0; k < 16; k++)
        if (const double total = warp_sum(sums[k]); lane_id() == 0) out[16 * seed + k] = total;
}
