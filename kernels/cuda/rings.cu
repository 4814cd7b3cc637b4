// The nearest label within a distance, found along one axis after another, in a volume of fewer than 2^31 voxels.
//
// A voxel's key has its squared distance in the upper half and the label in the lower. So the least key is that of the
// nearest label, and of equally near ones the lowest.

#include "common.cuh"

constexpr i64 NO_LABEL = 1ll << 61;  // the key stays beyond any limit, and has room for the costs that are added

struct Axis {
    u32 stride, length;
    int reach;  // in voxels
    int cost;   // the squared length of a step
};

template <class KeyAt> DEVICE i64 least_key(u32 i, Axis axis, KeyAt key_at) {
    const int position = i / axis.stride % axis.length;
    const int last = min(axis.reach, (int)axis.length - 1 - position);
    i64 least = NO_LABEL;
    for (int offset = max(-axis.reach, -position); offset <= last; offset++) {
        least = min(least, key_at(i + offset * axis.stride) + ((i64)(offset * offset * axis.cost) << 32));
    }
    return least;
}

KERNEL keys_from_labels(const int* __restrict__ labels, i64 size, Axis axis, i64* out) {
    const i64 i = thread_index();
    if (i < size) out[i] = least_key(i, axis, [&](u32 at) { return labels[at] ? (i64)labels[at] : NO_LABEL; });
}

KERNEL keys_from_keys(const i64* __restrict__ keys, i64 size, Axis axis, i64* out) {
    const i64 i = thread_index();
    if (i < size) out[i] = least_key(i, axis, [&](u32 at) { return keys[at]; });
}

KERNEL rings_from_keys(const i64* __restrict__ keys, i64 size, Axis axis, i64 limit, int* out) {
    const i64 i = thread_index();
    if (i >= size) return;
    const i64 key = least_key(i, axis, [&](u32 at) { return keys[at]; });
    const i64 squared_distance = key >> 32;
    out[i] = squared_distance > 0 && squared_distance <= limit ? (int)key : 0;
}
