// How a cloud's probes lie on another cloud, at many poses at once: a few blocks for each pose.
//
// `OverlapLimits` in interface.py says which probes are inliers, near, or conflicts. Each thread sums over its own
// probes, the block adds those sums in a fixed order, and the host those of the blocks.

#include "pose.cuh"
#include "tree.cuh"

constexpr int THREADS = 256;  // as in overlap.py

// Where the sums lie, as in interface.py.
constexpr int CROSS_STIFFNESS = 0;
constexpr int INLIER_STIFFNESS = 21;
constexpr int CONFLICT_STIFFNESS = 42;
constexpr int INLIERS = 63, NEAR_PROBES = 64, CONFLICTS = 65;
constexpr int INLIER_HEIGHT = 66, INLIER_SQUARED_HEIGHT = 67;
constexpr int INLIER_POSITION = 68;
constexpr int INLIER_SQUARED_POSITION = 71;
constexpr int SUMS = 72;

struct Limits {
    float inlier_distance, inlier_height, inlier_cos;
    float near_distance;
    float conflict_distance, conflict_height, conflict_cos;
};

// Adds the upper triangle of the symmetric part of J(n) J(m)^T.
DEVICE void add_stiffness(float* sums, float3 p, float3 n, float3 m) {
    const float3 turn_n = cross(p, n);
    const float3 turn_m = cross(p, m);
    const float a[6] = {turn_n.x, turn_n.y, turn_n.z, n.x, n.y, n.z};
    const float b[6] = {turn_m.x, turn_m.y, turn_m.z, m.x, m.y, m.z};
    int entry = 0;
#pragma unroll
    for (int i = 0; i < 6; i++) {
#pragma unroll
        for (int j = i; j < 6; j++) sums[entry++] += (a[i] * b[j] + a[j] * b[i]) / 2;
    }
}

KERNEL __launch_bounds__(THREADS) overlap_sums(
    const float3* points, const float3* normals, i64 size, Tree tree, const float3* target_normals, const Pose* poses,
    Limits limits, double* out
) {
    const Pose pose = poses[blockIdx.x];
    float sums[SUMS] = {};
    for (i64 i = blockIdx.y * THREADS + threadIdx.x; i < size; i += gridDim.y * THREADS) {
        const float3 p = pose.rotate(points[i]);
        const float3 moved = p + pose.translation();
        float squared_distance = limits.conflict_distance * limits.conflict_distance;
        const float4 q = nearest_point(tree, moved, squared_distance);
        if (index_of(q) < 0) continue;
        const float3 n = pose.rotate(normals[i]);
        const float3 m = target_normals[index_of(q)];
        const float distance = sqrtf(squared_distance);
        const float height = fabsf(dot(moved - place(q), m));
        const float cos = dot(n, m);
        const bool coplanar = height < limits.inlier_height && fabsf(cos) > limits.inlier_cos;
        const bool inlier = coplanar && distance < limits.inlier_distance;

        sums[NEAR_PROBES] += inlier || (!coplanar && distance < limits.near_distance);
        if (inlier) {
            add_stiffness(sums + CROSS_STIFFNESS, p, n, cos < 0 ? m * -1 : m);
            add_stiffness(sums + INLIER_STIFFNESS, p, n, n);
            sums[INLIERS]++;
            sums[INLIER_HEIGHT] += height;
            sums[INLIER_SQUARED_HEIGHT] += height * height;
            sums[INLIER_POSITION] += p.x;
            sums[INLIER_POSITION + 1] += p.y;
            sums[INLIER_POSITION + 2] += p.z;
            sums[INLIER_SQUARED_POSITION] += dot(p, p);
        } else if (height > limits.conflict_height && height > limits.conflict_cos * distance) {
            add_stiffness(sums + CONFLICT_STIFFNESS, p, n, n);
            sums[CONFLICTS]++;
        }
    }

    __shared__ float by_warp[THREADS / 32][SUMS];
#pragma unroll
    for (int k = 0; k < SUMS; k++) {
        const float total = warp_sum(sums[k]);
        if (lane_id() == 0) by_warp[warp_id()][k] = total;
    }
    __syncthreads();
    if (threadIdx.x >= SUMS) return;
    double total = 0;
    for (int warp = 0; warp < THREADS / 32; warp++) total += by_warp[warp][threadIdx.x];
    out[((i64)blockIdx.x * gridDim.y + blockIdx.y) * SUMS + threadIdx.x] = total;
}

// How closely all points of a cloud lie on another. Each block leaves its number of inliers, their squared distances to
// the discs about their partners, and their squared heights.
KERNEL __launch_bounds__(THREADS) inlier_sums(
    Tree source, Tree target, const float3* target_normals, Pose pose, double limit, double disc, double3* out
) {
    double3 sums{0, 0, 0};
    for (i64 i = thread_index(); i < source.size; i += thread_count()) {
        const float3 moved = pose.rotate(place(source.points[i])) + pose.translation();
        float squared_distance = limit * limit;
        const float4 q = nearest_point(target, moved, squared_distance);
        if (index_of(q) < 0) continue;
        const float height = dot(moved - place(q), target_normals[index_of(q)]);
        const float aside = fmaxf(sqrtf(fmaxf(squared_distance - height * height, 0)) - (float)disc, 0);
        sums = {sums.x + 1, sums.y + (height * height + aside * aside), sums.z + height * height};
    }

    __shared__ double3 by_warp[THREADS / 32];
    sums = {warp_sum(sums.x), warp_sum(sums.y), warp_sum(sums.z)};
    if (lane_id() == 0) by_warp[warp_id()] = sums;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < THREADS / 32; warp++)
        sums = {sums.x + by_warp[warp].x, sums.y + by_warp[warp].y, sums.z + by_warp[warp].z};
    out[blockIdx.x] = sums;
}
