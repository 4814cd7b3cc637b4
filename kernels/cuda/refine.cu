// Nearest-neighbour ICP, all its steps in one launch, with Tukey's weights. Each row of the grid has a pose of its own.
//
// Each metric is a few rows of the one kind that `Sums` adds. Generalized ICP gives both points the covariance of a
// disc, I - FLATNESS n n^T; the inverse of their sum is I / 2 plus one term along n + m and one along n - m.

#include "solve.cuh"
#include "tree.cuh"

constexpr int POINT_TO_PLANE = 0, POINT_TO_POINT = 1, GENERALIZED = 2;  // as in interface.py
constexpr float FLATNESS = 0.999f;  // leaves a disc a thousandth of its variance along its normal

struct Plan {
    Iterations iterations;
    const float3 *points, *normals, *target_normals;
    const Pose<double>* starts;
    float max_squared_distance;
    float squared_width;  // the squared error at which Tukey's weight reaches 0
    float min_cos;
    int metric;
    int size;  // of the source
};

KERNEL __launch_bounds__(ICP_THREADS) icp_refine(
    const __grid_constant__ Plan plan, Tree tree, u32* arrivals, double* partials, double* history
) {
    __shared__ Pose<double> start;  // less its translation, which is the anchor
    const double* given = plan.starts[blockIdx.y].m;
    const float3 anchor{(float)given[3], (float)given[7], (float)given[11]};
    if (threadIdx.x < POSE_VALUES) start.m[threadIdx.x] = threadIdx.x % 4 == 3 ? 0 : given[threadIdx.x];
    __syncthreads();
    partials += (i64)blockIdx.y * 2 * gridDim.x * SUMS;
    history += (i64)blockIdx.y * plan.iterations.steps * (POSE_VALUES + SUMS);

    auto pair_up = [&](int, const Pose<float>& pose, const double*, Sums& sums) {
        // Neighbouring warps go to different blocks, so that a small cloud keeps all processors busy.
        for (i64 i = (warp_id() * gridDim.x + blockIdx.x) * 32 + lane_id(); i < plan.size; i += thread_count()) {
            const float3 p = pose.move(plan.points[i]);  // relative to the anchor
            float error = plan.max_squared_distance;
            const float4 q = nearest_point(tree, p + anchor, error);
            if (index_of(q) < 0) continue;
            const float3 n = pose.rotate(plan.normals[i]);
            const float3 m = plan.target_normals[index_of(q)];
            const float3 offset = p + anchor - place(q);
            const float cos = dot(n, m);
            if (plan.metric != POINT_TO_POINT) error = dot(m, offset) * dot(m, offset);
            if (fabsf(cos) < plan.min_cos || error >= plan.squared_width) continue;

            const float weight = (1 - error / plan.squared_width) * (1 - error / plan.squared_width);
            auto add = [&](float3 along, float share) { sums.add_row(p, along, -dot(along, offset), weight * share); };
            if (plan.metric == POINT_TO_PLANE) {
                add(m, 1);
            } else {
                add({1, 0, 0}, 0.5f);
                add({0, 1, 0}, 0.5f);
                add({0, 0, 1}, 0.5f);
            }
            if (plan.metric == GENERALIZED)
                for (int sign = -1; sign < 2; sign += 2)
                    add(n + m * sign, FLATNESS / 4 / (2 - FLATNESS * (1 + sign * cos)));
            sums.add_pair(p, error);
        }
    };
    iterate<true>(plan.iterations, start, arrivals, partials, history, pair_up);
}
