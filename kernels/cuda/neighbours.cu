// What a point learns from its neighbours, a thread for each: the nearest one, its normal, and its shape feature.

#include "tree.cuh"

constexpr int NEIGHBOURS = 20, BINS = 8, RING = 4 * BINS, FEATURE = 2 * RING;

KERNEL nearest(Tree tree, const float3* queries, i64 size, double squared_limit, int* indices, float* squared) {
    const i64 i = thread_index();
    if (i >= size) return;
    float limit = squared_limit;
    indices[i] = index_of(nearest_point(tree, queries[i], limit));
    squared[i] = indices[i] < 0 ? INFINITE : limit;
}

// The direction of least variance. It is the adjugate's dominant one, which squaring six times brings out.
DEVICE float3 flattest(float3 x, float3 y, float3 z) {
    const float unit = 1 / (x.x + y.y + z.z);
    x = x * unit, y = y * unit, z = z * unit;
    x.x += 1e-6f, y.y += 1e-6f, z.z += 1e-6f;
    float3 a = cross(y, z), b = cross(z, x), c = cross(x, y);
    for (int i = 0; i < 6; i++) {
        const float over = 1 / (a.x + b.y + c.z);
        x = a * over, y = b * over, z = c * over;
        a = {dot(x, x), dot(x, y), dot(x, z)}, b = {a.y, dot(y, y), dot(y, z)}, c = {a.z, b.z, dot(z, z)};
    }
    const float3 n = a.x >= fmaxf(b.y, c.z) ? a : b.y >= c.z ? b : c;
    return dot(n, n) > 0 ? n * (1 / sqrtf(dot(n, n))) : float3{0, 0, 0};
}

// One search finds how far the neighbours reach, and a second sums all within that, so that ties need no rule.
KERNEL surface_normals(Tree tree, const float3* queries, i64 size, float3* normals, float* reaches) {
    const i64 i = thread_index();
    if (i >= size) return;
    const float3 p = queries[i];
    float closest[NEIGHBOURS];
#pragma unroll
    for (int k = 0; k < NEIGHBOURS; k++) closest[k] = k < NEIGHBOURS - tree.size ? 0 : INFINITE;
    search(tree, p, closest[NEIGHBOURS - 1], [&](float4, float distance) {
#pragma unroll
        for (int k = NEIGHBOURS - 1; k > 0; k--) closest[k] = fmaxf(fminf(closest[k], distance), closest[k - 1]);
        closest[0] = fminf(closest[0], distance);
    });
    float3 sum{}, x{}, y{}, z{};
    float count = 0;
    search(tree, p, closest[NEIGHBOURS - 1] * 1.0001f, [&](float4 point, float) {
        const float3 d = place(point) - p;
        count++, sum = sum + d, x = x + d * d.x, y = y + d * d.y, z = z + d * d.z;
    });
    const float3 mean = sum * (1 / count);
    normals[i] = flattest(x - sum * mean.x, y - sum * mean.y, z - sum * mean.z);
    reaches[i] = sqrtf(closest[NEIGHBOURS - 1]);
}

// After FPFH: histograms of four angles between a point and each neighbour, for a near and a far ring. None of the
// angles depends on the sign of a normal, which a cloud without a viewpoint does not have.
KERNEL own_angles(Tree tree, const float3* normals, double squared_radius, float* angles) {
    if (thread_index() >= tree.size) return;
    const float4 own = tree.points[thread_index()];
    const float3 n = normals[index_of(own)];
    const float limit = squared_radius;
    float counts[FEATURE] = {}, totals[2] = {};
    search(tree, place(own), limit, [&](float4 other, float distance) {
        if (distance == 0) return;
        const float3 d = (place(other) - place(own)) * (1 / sqrtf(distance)), m = normals[index_of(other)];
        const float cos = dot(n, m);
        const float shares[4] = {fabsf(dot(n, d)), fabsf(dot(m, d)), sqrtf(fmaxf(1 - fabsf(cos), 0)), 0.5f + 2 * dot(cross(n, m), d) * cos};
        const int ring = distance > 0.36f * limit;
        totals[ring]++;
        for (int k = 0; k < 4; k++) {
            const float at = fminf(fmaxf(shares[k], 0), 0.9999f) * (BINS - 1);
            float* bin = counts + ring * RING + k * BINS + (int)at;
            bin[0] += 1 - (at - (int)at), bin[1] += at - (int)at;
        }
    });
    for (int b = 0; b < FEATURE; b++) angles[(i64)index_of(own) * FEATURE + b] = counts[b] / fmaxf(totals[b / RING], 1);
}

// Half a point's own histograms and half the mean of those within half the radius; roots even out the bins' noise.
KERNEL blend_angles(Tree tree, const float* __restrict__ angles, double squared_radius, u8* features) {
    const i64 point = thread_index() / FEATURE, b = thread_index() % FEATURE;
    if (point >= tree.size) return;
    const float4 own = tree.points[point];
    float total = 0, count = 0;
    search(tree, place(own), 0.25f * (float)squared_radius, [&](float4 other, float) {
        total += angles[(i64)index_of(other) * FEATURE + b], count++;
    });
    const i64 at = (i64)index_of(own) * FEATURE + b;
    features[at] = 255 * sqrtf((angles[at] + total / count) / 2) + 0.5f;
}
