// The normal of the plane that fits some points best.

#include "vectors.cuh"

constexpr float RIDGE = 1e-6f;  // of the trace: points on a line would otherwise have an adjugate of 0
constexpr int SQUARINGS = 6;  // which raise the ratio of the eigenvalues to the 64th power

// The direction of least variance, from the rows of a covariance matrix. It is the adjugate's dominant eigenvector,
// which repeated squaring brings out.
DEVICE float3 least_variance_direction(float3 x, float3 y, float3 z) {
    const float unit = 1 / (x.x + y.y + z.z);
    x = x * unit;
    y = y * unit;
    z = z * unit;
    x.x += RIDGE;
    y.y += RIDGE;
    z.z += RIDGE;
    float3 a = cross(y, z), b = cross(z, x), c = cross(x, y);  // the adjugate's rows
    for (int i = 0; i < SQUARINGS; i++) {
        const float over_trace = 1 / (a.x + b.y + c.z);
        x = a * over_trace;
        y = b * over_trace;
        z = c * over_trace;
        a = {dot(x, x), dot(x, y), dot(x, z)};
        b = {a.y, dot(y, y), dot(y, z)};
        c = {a.z, b.z, dot(z, z)};
    }
    // Every row now lies along the eigenvector; the one with the largest diagonal entry is the longest.
    const float3 n = a.x >= fmaxf(b.y, c.z) ? a : b.y >= c.z ? b : c;
    return dot(n, n) > 0 ? n * (1 / sqrtf(dot(n, n))) : float3{0, 0, 0};
}

// Sums the offsets from a place to its neighbours.
struct PlaneFit {
    float count = 0;
    float3 sum{};
    float3 x{}, y{}, z{};  // the rows of the second moments

    DEVICE void add(float3 d) {
        count++;
        sum = sum + d;
        x = x + d * d.x;
        y = y + d * d.y;
        z = z + d * d.z;
    }

    DEVICE void sum_over_warp() {
        auto summed = [](float3 v) { return float3{warp_sum(v.x), warp_sum(v.y), warp_sum(v.z)}; };
        *this = {warp_sum(count), summed(sum), summed(x), summed(y), summed(z)};
    }

    DEVICE float3 normal() const {
        const float3 mean = sum * (1 / count);
        return least_variance_direction(x - sum * mean.x, y - sum * mean.y, z - sum * mean.z);
    }
};
