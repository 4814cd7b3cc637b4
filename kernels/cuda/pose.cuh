// A pose in float32.

#include "vectors.cuh"

// The top three rows of a 4x4 matrix.
struct Pose {
    float4 x, y, z;

    static DEVICE float along(float4 row, float3 v) { return dot({row.x, row.y, row.z}, v); }
    DEVICE float3 rotate(float3 v) const { return {along(x, v), along(y, v), along(z, v)}; }
    DEVICE float3 translation() const { return {x.w, y.w, z.w}; }
};
