// The points of a cloud within a cylinder about each core point, as M3C2 averages them: a thread for each cylinder.

#include "tree.cuh"

DEVICE float3 absolute(float3 v) { return {fabsf(v.x), fabsf(v.y), fabsf(v.z)}; }

struct Cylinder {
    float3 core, axis;
    float radius, depth;
    float3 reach;  // from the core along x, y and z

    // It tests the cylinder's own box, and then the ball about this box against the axis. An empty box gives NaN.
    DEVICE bool may_meet(const Box* box) const {
        const float3 low = place(__ldg(&box->low));
        const float3 high = place(__ldg(&box->high));
        const float3 half = (high - low) * 0.5f;
        const float3 offset = (high + low) * 0.5f - core;
        const float3 gap = absolute(offset) - half;
        const float3 across = cross(offset, axis);
        const float widest = radius + sqrtf(dot(half, half));
        return gap.x <= reach.x && gap.y <= reach.y && gap.z <= reach.z && dot(across, across) <= widest * widest;
    }
};

DEVICE float reach_along(float cos, float radius, float depth) {
    return fabsf(cos) * depth + sqrtf(fmaxf(1 - cos * cos, 0)) * radius;
}

KERNEL cylinder_moments(
    const float3* cores, const float3* axes, float3* out, i64 size, Tree tree, double radius, double depth, double margin
) {
    const i64 i = thread_index();
    if (i >= size) return;
    const float3 axis = axes[i];
    const float wider = radius * margin, deeper = depth * margin;
    const float3 reach{
        reach_along(axis.x, wider, deeper), reach_along(axis.y, wider, deeper), reach_along(axis.z, wider, deeper)
    };
    const Cylinder cylinder{cores[i], axis, wider, deeper, reach};
    const float squared_radius = radius * radius;
    const float most_height = depth;

    // Welford's running mean and sum of squares, which keep a small spread beside a large mean
    float count = 0, mean = 0, squares = 0;
    if (dot(axis, axis) > 0) {
        auto distance_to = [&](const Box* box) { return cylinder.may_meet(box) ? 0 : INFINITE; };
        search_leaves(tree, distance_to, 1, [&](const float4* leaf) {
            for (int k = 0; k < LEAF; k++) {
                const float3 offset = place(__ldg(leaf + k)) - cylinder.core;
                const float height = dot(offset, axis);
                const float3 across = cross(offset, axis);
                if (!(fabsf(height) <= most_height && dot(across, across) <= squared_radius)) continue;
                const float change = height - mean;
                count++;
                mean += change / count;
                squares += change * (height - mean);
            }
        });
    }
    out[i] = {count, mean, squares / fmaxf(count, 1)};
}
