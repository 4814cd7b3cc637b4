// Matching shape features, and finding the matches that agree on one pose. A warp serves each query, match or pose.
//
// A match of two points with their normals fixes a pose up to the sign of the normal and a turn about it. Every other
// match that keeps its distance and angles to that one votes for a sign and a turn. So all matches are tried as seeds,
// no random numbers are drawn, and a few right ones among thousands are enough.

#include "pose_fit.cuh"
#include "vectors.cuh"

constexpr int WARPS = 4;  // in a block, as in matching.py
constexpr int WORDS = 16;  // in a feature
constexpr int TURNS = 24;  // bins of the turn, 15 degrees each
constexpr int MIN_BASELINE = 3;  // in tolerances: a match nearer to the seed says little about the turn
constexpr float MAX_TILT = 0.25f;  // how far |cos| between two matches' normals may differ from cloud to cloud
constexpr float NORMAL_SLACK = 0.15f;  // height for each unit of distance, since the seed's normal is inexact
constexpr float TWO_PI = 6.2831853f;

KERNEL closest_features(
    const u32* __restrict__ queries, i64 count, const uint4* __restrict__ features, i64 size,
    const u32* __restrict__ penalties, int* closest, int* distances
) {
    const i64 query = thread_index() / 32;
    if (query >= count) return;
    u32 query_words[WORDS];
    for (int w = 0; w < WORDS; w++) query_words[w] = queries[query * WORDS + w];
    u64 best = 0;  // distance above index, inverted: the largest is the nearest, and the lowest of equals
    for (i64 i = lane_id(); i < size; i += 32) {
        u32 distance = penalties[i];
#pragma unroll
        for (int w = 0; w < WORDS; w += 4) {
            const uint4 four = features[(i * WORDS + w) / 4];
            const u32 words[4] = {four.x, four.y, four.z, four.w};
            for (int k = 0; k < 4; k++) {
                const u32 steps = __vabsdiffu4(words[k], query_words[w + k]);
                distance = __dp4a(steps, steps, distance);
            }
        }
        best = max(best, ~((u64)distance << 32 | i));
    }
    best = ~warp_max(best);
    if (lane_id() > 0) return;
    closest[query] = (u32)best;
    distances[query] = best >> 32;
}

// A point and its normal in the source, and in the target.
struct Match { float3 p, n, q, m; };

// The angle of d about n, in the frame of Duff and others.
DEVICE float bearing(float3 n, float3 d) {
    const float sign = n.z >= 0 ? 1 : -1;
    const float a = -1 / (sign + n.z);
    const float b = n.x * n.y * a;
    return atan2f(dot({b, sign + n.y * n.y * a, -n.y}, d), dot({1 + sign * n.x * n.x * a, sign * b, -sign * n.x}, d));
}

// Calls `vote(match, flipped, turn)` for each of this lane's matches that is compatible with the seed.
template <class Vote>
DEVICE void for_each_vote(const Match& seed, const Match* matches, int size, float tolerance, Vote vote) {
    for (int j = lane_id(); j < size; j += 32) {
        const Match other = matches[j];
        const float3 p = other.p - seed.p;
        const float3 q = other.q - seed.q;
        const float length = sqrtf(dot(p, p));
        const float tilt = fabsf(dot(seed.n, other.n)) - fabsf(dot(seed.m, other.m));
        const bool same_length = fabsf(length - sqrtf(dot(q, q))) < tolerance;
        if (!(same_length && length > MIN_BASELINE * tolerance && fabsf(tilt) < MAX_TILT)) continue;
        for (int flipped = 0; flipped < 2; flipped++) {
            const float sign = 1 - 2 * flipped;
            const float height_error = fabsf(dot(p, seed.n) - sign * dot(q, seed.m));
            if (height_error < tolerance + NORMAL_SLACK * length) {
                const float angle = sign * bearing(seed.m, q) - bearing(seed.n, p);
                vote(other, flipped, (int)((angle / TWO_PI + 2) * TURNS) % TURNS);  // two more turns make it positive
            }
        }
    }
}

// One lane's part of the sums (1, p, q, q p^T) over some matches.
struct Moments {
    double sums[MOMENTS] = {};

    DEVICE void add(const Match& match) {
        const float p[3] = {match.p.x, match.p.y, match.p.z};
        const float q[3] = {match.q.x, match.q.y, match.q.z};
        sums[0]++;
        for (int a = 0; a < 3; a++) {
            sums[1 + a] += p[a];
            sums[4 + a] += q[a];
            for (int b = 0; b < 3; b++) sums[7 + 3 * a + b] += q[a] * p[b];
        }
    }

    DEVICE void write_warp_totals(double* out) const {
        for (int k = 0; k < MOMENTS; k++) {
            const double total = warp_sum(sums[k]);
            if (lane_id() == 0) out[k] = total;
        }
    }
};

KERNEL agreeing_matches(const Match* __restrict__ matches, i64 size, double tolerance, double* out) {
    __shared__ u32 all_counts[WARPS][2][TURNS];
    const i64 seed_index = thread_index() / 32;
    if (seed_index >= size) return;
    const Match seed = matches[seed_index];
    auto counts = all_counts[warp_id()];
    if (lane_id() < TURNS) counts[0][lane_id()] = counts[1][lane_id()] = 0;
    __syncwarp();
    for_each_vote(seed, matches, size, tolerance, [&](const Match&, int flipped, int turn) {
        atomicAdd(&counts[flipped][turn], 1);
    });
    __syncwarp();

    // The two neighbouring turns with the most votes, packed as votes << 6 | flipped << 5 | first turn.
    u32 best = 0;
    const int first_turn = lane_id();
    for (int flipped = 0; flipped < 2 && first_turn < TURNS; flipped++) {
        const u32 votes = counts[flipped][first_turn] + counts[flipped][(first_turn + 1) % TURNS];
        best = max(best, votes << 6 | flipped << 5 | first_turn);
    }
    best = warp_max(best);

    Moments moments;
    for_each_vote(seed, matches, size, tolerance, [&](const Match& other, int flipped, int turn) {
        if (flipped == (best >> 5 & 1) && (turn + TURNS - (best & 31)) % TURNS < 2) moments.add(other);
    });
    moments.write_warp_totals(out + MOMENTS * seed_index);
}

// Calls `visit(the first of 32 matches, this lane's match, whether it is an inlier)` for all matches, in the whole warp.
template <class Visit>
DEVICE void for_each_match(const Match* matches, i64 size, const FittedPose& pose, double tolerance, Visit visit) {
    float rows[3][4];
    for (int i = 0; i < 12; i++) rows[i / 4][i % 4] = pose.rows[i / 4][i % 4];
    const float limit = tolerance * tolerance;
#pragma unroll 4
    for (i64 first = 0; first < size; first += 32) {
        const Match match = matches[min(first + lane_id(), size - 1)];
        auto along = [&](const float* row) { return dot({row[0], row[1], row[2]}, match.p) + row[3]; };
        const float3 error = float3{along(rows[0]), along(rows[1]), along(rows[2])} - match.q;
        visit(first, match, dot(error, error) < limit && first + lane_id() < size);
    }
}

KERNEL inlier_counts(const Match* matches, i64 size, const FittedPose* poses, i64 count, double tolerance, int* counts) {
    const i64 index = thread_index() / 32;
    if (index >= count) return;
    int inliers = 0;
    for_each_match(matches, size, poses[index], tolerance, [&](i64, const Match&, bool is_inlier) { inliers += is_inlier; });
    inliers = warp_sum(inliers);
    if (lane_id() == 0) counts[index] = inliers;
}

// Each result is a FittedPose, and then a word of bits for each 32 matches: first by the loose tolerance, then by the tight.
KERNEL refit_poses(
    const Match* matches, i64 size, const double* sums, i64 count, PoseFit fit, double loose, double tight, u32* results
) {
    const i64 index = thread_index() / 32;
    if (index >= count) return;
    Moments moments;
    for (int k = 0; k < MOMENTS; k++) moments.sums[k] = sums[MOMENTS * index + k];
    FittedPose pose;
#pragma unroll 1
    for (int round = 0;; round++) {
        pose = fit_pose(moments.sums, fit);  // alike in all lanes
        if (round == 2) break;
        moments = {};
        for_each_match(matches, size, pose, round ? tight : loose, [&](i64, const Match& match, bool is_inlier) {
            if (is_inlier) moments.add(match);
        });
        for (double& sum : moments.sums) sum = warp_sum(sum);
    }

    constexpr int POSE_WORDS = sizeof(FittedPose) / 4;
    const i64 words = (size + 31) / 32;
    u32* result = results + index * (POSE_WORDS + 2 * words);
    if (lane_id() == 0) *(FittedPose*)result = pose;
#pragma unroll 1
    for (int is_tight = 0; is_tight < 2; is_tight++)
        for_each_match(matches, size, pose, is_tight ? tight : loose, [&](i64 first, const Match&, bool is_inlier) {
            const u32 bits = __ballot_sync(ALL_LANES, is_inlier);
            if (lane_id() == 0) result[POSE_WORDS + is_tight * words + first / 32] = bits;
        });
}
