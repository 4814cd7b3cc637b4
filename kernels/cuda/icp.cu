// Projective point-to-plane ICP, the whole coarse-to-fine loop in one launch.
//
// A source point is paired with whatever the target's camera sees in its direction. The loads of that look-up are
// what a step waits for, so a thread issues those of several pixels before it uses any.
//
// CONFINED is 1 for the variant that takes motions.

#include "solve.cuh"

// The sizes of the plan's arrays, as in icp.py.
constexpr int MAX_LEVELS = 8;
constexpr int MAX_STEPS = 512;

constexpr int IN_FLIGHT = 2;  // pixels that a thread loads before it uses the first

struct Level {
    const float3 *points, *normals, *target_points, *target_normals;
    int pixels;  // of the source
    int height, width;  // of the target
    float fx, fy, cx, cy;
    float unused;
};

struct Plan {
    Level levels[MAX_LEVELS];
    Pose<double> start;
    Iterations iterations;
    float max_squared_distance;
    float min_cos;
    float inlier_share;
    float unused;
    u8 schedule[MAX_STEPS];  // the level of each step
};

DEVICE float3 load(const float3* at) { return {__ldg(&at->x), __ldg(&at->y), __ldg(&at->z)}; }

DEVICE float3 bilinear(const float3* corner, int width, float weight_x, float weight_y) {
    auto along_row = [&](const float3* left) { return load(left) * (1 - weight_x) + load(left + 1) * weight_x; };
    return along_row(corner) * (1 - weight_y) + along_row(corner + width) * weight_y;
}

KERNEL __launch_bounds__(ICP_THREADS) icp_track(
    const __grid_constant__ Plan plan, u32* arrivals, double* partials, double* history
) {
    float max_squared_distance = plan.max_squared_distance;
    float min_cos = plan.min_cos;
    auto pair_up = [&](int step, const Pose<float>& pose, const double* last, Sums& sums) {
        // The steps after the last move evaluate the pose: first over all pairs, then over the inliers.
        const bool all_pairs = step == plan.iterations.moves;
        if (all_pairs) {
            max_squared_distance = INFINITE;
            min_cos = 0;
        }
        if (step == plan.iterations.moves + 1) {
            const float3 position_sum{(float)last[POSITION], (float)last[POSITION + 1], (float)last[POSITION + 2]};
            const float3 scaled_centre = position_sum * (plan.inlier_share / fmaxf(last[PAIRS], 1));
            max_squared_distance = dot(scaled_centre, scaled_centre);
        }
        const Level& level = plan.levels[plan.schedule[step]];
        if (level.width < 2 || level.height < 2) return;
        const int stride = thread_count();
        for (int first = thread_index(); first < level.pixels; first += IN_FLIGHT * stride) {
            float3 p[IN_FLIGHT], n[IN_FLIGHT];  // the source's point and normal, moved
            float3 q[IN_FLIGHT], m[IN_FLIGHT];  // the target's
            bool seen[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                const int i = min(first + k * stride, level.pixels - 1);
                p[k] = pose.move(load(level.points + i));
                n[k] = pose.rotate(load(level.normals + i));
            }
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                const float u = level.fx * p[k].x / p[k].z + level.cx;
                const float v = level.fy * p[k].y / p[k].z + level.cy;
                seen[k] = first + k * stride < level.pixels && p[k].z > 0
                    && u >= 0 && u < level.width - 1 && v >= 0 && v < level.height - 1;
                const int column = seen[k] ? u : 0;
                const int row = seen[k] ? v : 0;
                const int corner = row * level.width + column;
                q[k] = bilinear(level.target_points + corner, level.width, u - column, v - row);
                m[k] = bilinear(level.target_normals + corner, level.width, u - column, v - row);
            }
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                const float3 offset = p[k] - q[k];
                const float distance = dot(offset, offset);
                const float cos = fabsf(dot(n[k], m[k]));
                const float b = -dot(m[k], offset);
                // A hole in any of the four maps makes one of these comparisons false.
                if (seen[k] && distance <= max_squared_distance && cos >= min_cos && distance + cos < INFINITE) {
                    sums.add_row(p[k], m[k], b, 1);
                    sums.add_pair(p[k], all_pairs ? 0 : b * b);
                }
                // In place of its error, that step counts the source's normals.
                if (all_pairs) sums.values[SQUARED_ERROR] += first + k * stride < level.pixels && isfinite(n[k].z);
            }
        }
    };
    iterate<CONFINED>(plan.iterations, plan.start, arrivals, partials, history, pair_up);
}
