// What a point learns from its neighbours, a thread for each: the nearest one, their distance, its normal, and its shape feature.

#include "normals.cuh"
#include "tree.cuh"

constexpr int NEIGHBOURS = 20;  // NORMAL_NEIGHBOURS in interface.py
constexpr int STRAY_NEIGHBOURS = 8, LEAST_PLANE_POINTS = 3;  // as in interface.py
constexpr float TIE_MARGIN = 1.0001f;  // on the last neighbour's squared distance, so that it and its ties count

// A feature has two rings of four histograms.
constexpr int BINS = 8;
constexpr int RING = 4 * BINS;
constexpr int FEATURE = 2 * RING;  // FEATURE_BYTES in interface.py
constexpr float NEAR_RING = 0.36f;  // of the squared radius: the far ring starts at 0.6 of the radius
constexpr float BLEND_REACH = 0.25f;  // of the squared radius
constexpr float BELOW_ONE = 0.9999f;  // keeps the upper of a value's two bins inside the histogram

KERNEL nearest(const float3* queries, int* indices, float* squared, i64 size, Tree tree, double squared_limit) {
    const i64 i = thread_index();
    if (i >= size) return;
    float limit = squared_limit;
    indices[i] = index_of(nearest_point(tree, queries[i], limit));
    squared[i] = indices[i] < 0 ? INFINITE : limit;
}

// The squared distances to the COUNT nearest points, in rising order. A cloud with too few fills the start with zeros.
template <int COUNT> DEVICE void find_closest(const Tree& tree, float3 p, float (&closest)[COUNT]) {
#pragma unroll
    for (int k = 0; k < COUNT; k++) closest[k] = k < COUNT - tree.size ? 0 : INFINITE;
    search(tree, p, closest[COUNT - 1], [&](float4, float distance) {
#pragma unroll
        for (int k = COUNT - 1; k > 0; k--) closest[k] = fmaxf(fminf(closest[k], distance), closest[k - 1]);
        closest[0] = fminf(closest[0], distance);
    });
}

// One search finds how far the neighbours reach, and a second sums all within that, so that ties need no rule.
KERNEL surface_normals(const float3* queries, float3* normals, float* reaches, i64 size, Tree tree) {
    const i64 i = thread_index();
    if (i >= size) return;
    const float3 p = queries[i];
    float closest[NEIGHBOURS];
    find_closest(tree, p, closest);
    PlaneFit fit;
    search(tree, p, closest[NEIGHBOURS - 1] * TIE_MARGIN, [&](float4 point, float) { fit.add(place(point) - p); });
    normals[i] = fit.normal();
    reaches[i] = sqrtf(closest[NEIGHBOURS - 1]);
}

// The whole warp searches for one place. Calls `visit(point, squared distance)` with a point for each lane, for runs of
// 32 points whose box is nearer than `limit`. A lane that has no point gets an infinite distance.
template <class Visit> DEVICE void search_by_warp(const Tree& tree, float3 p, const float& limit, Visit visit) {
    constexpr int LEAVES_IN_RUN = 32 / LEAF;
    const Tree upper{tree.points, tree.boxes, max(tree.leaves / LEAVES_IN_RUN, 1), tree.size};
    search_leaves(upper, [&](const Box* box) { return to_box(box, p); }, limit, [&](const float4* leaf) {
        const i64 i = (leaf - tree.points) * LEAVES_IN_RUN + lane_id();
        const float4 point = __ldg(tree.points + min(i, tree.size - 1LL));
        visit(point, i < tree.size ? squared_length(place(point) - p) : INFINITE);
    });
}

// The same with a warp for each query, which takes less time where there are too few queries to fill the GPU.
KERNEL surface_normals_by_warp(const float3* queries, float3* normals, float* reaches, i64 size, Tree tree) {
    const i64 i = thread_index() / 32;
    if (i >= size) return;
    const float3 p = queries[i];
    float closest = INFINITE;  // the least distances so far, rising from lane to lane
    float farthest = INFINITE;
    search_by_warp(tree, p, farthest, [&](float4, float distance) {
        for (u32 lanes = __ballot_sync(ALL_LANES, distance < farthest); lanes;) {
            const float before = __shfl_up_sync(ALL_LANES, closest, 1);
            closest = fmaxf(fminf(closest, from_lane(distance, pop_lane(lanes))), lane_id() ? before : 0);
        }
        farthest = from_lane(closest, min(NEIGHBOURS, tree.size) - 1);
    });
    PlaneFit fit;
    const float limit = farthest * TIE_MARGIN;
    search_by_warp(tree, p, limit, [&](float4 point, float distance) {
        if (distance < limit) fit.add(place(point) - p);
    });
    fit.sum_over_warp();
    if (lane_id()) return;
    normals[i] = fit.normal();
    reaches[i] = sqrtf(farthest);
}

KERNEL ball_normals(const float3* queries, float3* normals, i64 size, Tree tree, double squared_radius) {
    const i64 i = thread_index();
    if (i >= size) return;
    const float3 p = queries[i];
    PlaneFit fit;
    search(tree, p, (float)squared_radius, [&](float4 point, float) { fit.add(place(point) - p); });
    normals[i] = fit.count < LEAST_PLANE_POINTS ? float3{0, 0, 0} : fit.normal();
}

// The threads go in the tree's order, so that a warp's searches visit the same leaves.
KERNEL neighbour_distances(const float4* centres, i64 size, Tree tree, float* means) {
    if (thread_index() >= size) return;
    const float4 centre = centres[thread_index()];
    float closest[STRAY_NEIGHBOURS + 1];  // the first is the point itself
    find_closest(tree, place(centre), closest);
    float total = 0;
#pragma unroll
    for (int k = 1; k <= STRAY_NEIGHBOURS; k++) total += sqrtf(closest[k]);
    means[index_of(centre)] = total / clamp(tree.size - 1, 1, STRAY_NEIGHBOURS);
}

// After FPFH: histograms of four angles between a point and each neighbour, for a near and a far ring. None of the
// angles depends on the sign of a normal, which a cloud without a viewpoint does not have.
KERNEL point_histograms(Tree tree, const float3* normals, double squared_radius, float* histograms) {
    if (thread_index() >= tree.size) return;
    const float4 centre = tree.points[thread_index()];
    const float3 n = normals[index_of(centre)];
    const float limit = squared_radius;
    float counts[FEATURE] = {};
    float totals[2] = {};  // the neighbours in each ring
    search(tree, place(centre), limit, [&](float4 other, float distance) {
        if (distance == 0) return;
        const float3 d = (place(other) - place(centre)) * (1 / sqrtf(distance));
        const float3 m = normals[index_of(other)];
        const float cos = dot(n, m);
        const float shares[4] = {
            fabsf(dot(n, d)),
            fabsf(dot(m, d)),
            sqrtf(fmaxf(1 - fabsf(cos), 0)),
            0.5f + 2 * dot(cross(n, m), d) * cos,  // the twist about d
        };
        const int ring = distance > NEAR_RING * limit;
        totals[ring]++;
        for (int k = 0; k < 4; k++) {
            // A value is split between the two nearest bins.
            const float at = fminf(fmaxf(shares[k], 0), BELOW_ONE) * (BINS - 1);
            float* bin = counts + ring * RING + k * BINS + (int)at;
            bin[0] += 1 - (at - (int)at);
            bin[1] += at - (int)at;
        }
    });
    for (int b = 0; b < FEATURE; b++)
        histograms[(i64)index_of(centre) * FEATURE + b] = counts[b] / fmaxf(totals[b / RING], 1);
}

// Half a point's histograms and half the mean of those within half the radius; roots even out the bins' noise.
// A thread for each bin of each point.
KERNEL blend_histograms(Tree tree, const float* __restrict__ histograms, double squared_radius, u8* features) {
    const i64 point = thread_index() / FEATURE;
    const i64 bin = thread_index() % FEATURE;
    if (point >= tree.size) return;
    const float4 centre = tree.points[point];
    float total = 0;
    float count = 0;
    search(tree, place(centre), BLEND_REACH * (float)squared_radius, [&](float4 other, float) {
        total += histograms[(i64)index_of(other) * FEATURE + bin];
        count++;
    });
    const i64 at = (i64)index_of(centre) * FEATURE + bin;
    features[at] = 255 * sqrtf((histograms[at] + total / count) / 2) + 0.5f;
}
