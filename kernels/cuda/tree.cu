// Builds the tree of `tree.cuh`. A thread fills one leaf and climbs; of two siblings, the later one makes the parent.

#include "tree.cuh"

// `arrivals` starts at 0, and counts the finished children of each inner node.
// An item is a point, or with several `corners` a triangle. Its leaf then holds its last corner.
KERNEL build_tree(
    const float3* cloud, i64 corners, const i64* order, i64 size, i64 leaves, float4* points, Box* boxes, u32* arrivals
) {
    const i64 leaf = thread_index();
    if (leaf >= leaves) return;
    Box box{{INFINITE, INFINITE, INFINITE}, {-INFINITE, -INFINITE, -INFINITE}};
    auto include = [&](float4 low, float4 high) {
        box.low = {fminf(box.low.x, low.x), fminf(box.low.y, low.y), fminf(box.low.z, low.z)};
        box.high = {fmaxf(box.high.x, high.x), fmaxf(box.high.y, high.y), fmaxf(box.high.z, high.z)};
    };
    for (i64 i = leaf * LEAF; i < (leaf + 1) * LEAF && leaf * LEAF < size; i++) {
        float4 point{INFINITE, INFINITE, INFINITE, __int_as_float(-1)};
        for (int k = 0; k < corners && i < size; k++) {
            const float3 p = cloud[order[i] * corners + k];
            point = {p.x, p.y, p.z, __int_as_float(order[i])};
            include(point, point);
        }
        points[i] = point;
    }
    for (i64 node = leaves + leaf;; node /= 2) {
        boxes[node] = box;
        __threadfence();
        if (node == 1 || atomicAdd(arrivals + node / 2, 1) == 0) return;
        __threadfence();
        include(__ldcg(&boxes[node ^ 1].low), __ldcg(&boxes[node ^ 1].high));
    }
}
