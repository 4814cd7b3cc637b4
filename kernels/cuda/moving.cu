// Moving and centring a cloud, and taking some of its points.
// CuPy's own expressions keep the host busy for longer, and take seconds to compile.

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

// One of the two lists of indices is null.
KERNEL take_vectors(const float3* vectors, const int* narrow_indices, const i64* wide_indices, i64 size, float3* out) {
    const i64 i = thread_index();
    if (i < size) out[i] = vectors[max(narrow_indices ? narrow_indices[i] : wide_indices[i], 0ll)];
}
