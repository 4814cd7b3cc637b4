// Moving and centring a cloud. CuPy's array expressions would take several launches for each, and seconds to compile.

#include "pose.cuh"

KERNEL move_points(const float3* points, i64 size, Pose pose, float3* moved) {
    const i64 i = thread_index();
    if (i < size) moved[i] = pose.rotate(points[i]) + pose.translation();
}

// A thread for each coordinate. One of the two inputs is null.
KERNEL centre_points(const float* floats, const double* doubles, i64 size, double3 centre, double unit, float* out, int* faults) {
    const i64 i = thread_index();
    if (i >= size) return;
    const double middle = i % 3 == 0 ? centre.x : i % 3 == 1 ? centre.y : centre.z;
    out[i] = ((floats ? floats[i] : doubles[i]) - middle) / unit;
    if (!isfinite(out[i])) atomicOr(faults, 1);
}
