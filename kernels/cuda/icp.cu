// Projective point-to-plane ICP, the whole coarse-to-fine loop in one launch.
//
// A source point is paired with whatever the target's camera sees in its direction. The loads of that look-up are
// what a step waits for, so a thread issues those of several pixels before it uses any.

#include "solve.cuh"

constexpr int MAX_LEVELS = 8, MAX_STEPS = 512, IN_FLIGHT = 2;

struct Level {
    const float3 *points, *normals, *target_points, *target_normals;
    int pixels, height, width;
    float fx, fy, cx, cy, unused;
};

struct Plan {
    Level levels[MAX_LEVELS];
    Course course;
    float max_squared_distance, min_cos, inlier_share, unused;
    u8 schedule[MAX_STEPS];
};

DEVICE float3 load(const float3* at) { return {__ldg(&at->x), __ldg(&at->y), __ldg(&at->z)}; }

DEVICE float3 bilinear(const float3* corner, int width, float a, float b) {
    const float3 upper = load(corner) * (1 - a) + load(corner + 1) * a;
    return upper * (1 - b) + (load(corner + width) * (1 - a) + load(corner + width + 1) * a) * b;
}

KERNEL __launch_bounds__(ICP_THREADS) icp_track(const __grid_constant__ Plan plan, u32* arrivals, double* partials, double* history) {
    float gate = plan.max_squared_distance, min_cos = plan.min_cos;
    iterate(plan.course, arrivals, partials, history, [&](int step, const Pose<float>& pose, const double* last, Sums& sums) {
        // The steps after the last move are the audit: first all pairs, then the inliers.
        const bool census = step == plan.course.moves;
        if (census) gate = INFINITE, min_cos = 0;
        if (step == plan.course.moves + 1) {
            const float3 centre = float3{(float)last[POSITION], (float)last[POSITION + 1], (float)last[POSITION + 2]} * (plan.inlier_share / fmaxf(last[PAIRS], 1));
            gate = dot(centre, centre);
        }
        const Level& level = plan.levels[plan.schedule[step]];
        if (level.width < 2 || level.height < 2) return;
        const int stride = thread_count();
        for (int first = thread_index(); first < level.pixels; first += IN_FLIGHT * stride) {
            float3 p[IN_FLIGHT], n[IN_FLIGHT], q[IN_FLIGHT], m[IN_FLIGHT];
            bool seen[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                const int i = min(first + k * stride, level.pixels - 1);
                p[k] = pose.move(load(level.points + i));
                n[k] = pose.rotate(load(level.normals + i));
            }
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                const float u = level.fx * p[k].x / p[k].z + level.cx, v = level.fy * p[k].y / p[k].z + level.cy;
                seen[k] = first + k * stride < level.pixels && p[k].z > 0 && u >= 0 && u < level.width - 1 && v >= 0 && v < level.height - 1;
                const int column = seen[k] ? u : 0, row = seen[k] ? v : 0, corner = row * level.width + column;
                q[k] = bilinear(level.target_points + corner, level.width, u - column, v - row);
                m[k] = bilinear(level.target_normals + corner, level.width, u - column, v - row);
            }
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                const float3 offset = p[k] - q[k];
                const float distance = dot(offset, offset), cos = fabsf(dot(n[k], m[k])), b = -dot(m[k], offset);
                // A hole in any of the four maps makes one of these comparisons false.
                if (seen[k] && distance <= gate && cos >= min_cos && distance + cos < INFINITE) {
                    sums.add_row(p[k], m[k], b, 1);
                    sums.add_pair(p[k], census ? 0 : b * b);
                }
                if (census) sums.values[SQUARED_ERROR] += first + k * stride < level.pixels && isfinite(n[k].z);
            }
        }
    });
}
