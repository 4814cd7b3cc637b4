// A tree of boxes over points in Hilbert order, and the search in it.
//
// The tree is complete, so it needs no links: node n has the children 2n and 2n + 1, and leaf i is node `leaves + i`.
// Nor does a search need a stack: one bit for each level says whether the other child there is still to be seen.

#include "vectors.cuh"

constexpr int LEAF = 8;  // points, as in tree.py

struct Box { float4 low, high; };

struct Tree {
    const float4* points;  // w holds the index in the cloud; the last leaf is filled up with points at infinity
    const Box* boxes;
    int leaves, size;
};

DEVICE float3 place(float4 p) { return {p.x, p.y, p.z}; }
DEVICE int index_of(float4 p) { return __float_as_int(p.w); }

// Without fused multiply-add, as on the CPU.
DEVICE float squared_length(float3 d) {
    return __fadd_rn(__fadd_rn(__fmul_rn(d.x, d.x), __fmul_rn(d.y, d.y)), __fmul_rn(d.z, d.z));
}

// The squared distance, which is 0 inside the box.
DEVICE float to_box(const Box* box, float3 p) {
    const float3 below = place(__ldg(&box->low)) - p;
    const float3 above = p - place(__ldg(&box->high));
    return squared_length({
        fmaxf(fmaxf(below.x, above.x), 0),
        fmaxf(fmaxf(below.y, above.y), 0),
        fmaxf(fmaxf(below.z, above.z), 0),
    });
}

// Calls `visit_leaf(its first point)` for the leaves whose `distance_to(box)` is below `limit`, which it may lower.
template <class Distance, class Visit>
DEVICE void search_leaves(const Tree& tree, Distance distance_to, const float& limit, Visit visit_leaf) {
    u32 node = 1;
    u32 waiting = 0;  // bit k: the sibling k levels up is still to be seen
    while (true) {
        // Descend into the nearer child.
        bool reached = true;
        while (reached && node < tree.leaves) {
            const float left = distance_to(tree.boxes + 2 * node);
            const float right = distance_to(tree.boxes + 2 * node + 1);
            node = 2 * node + (right < left);
            waiting = 2 * waiting + (fmaxf(left, right) < limit);
            reached = fminf(left, right) < limit;
        }
        if (reached) visit_leaf(tree.points + (i64)(node - tree.leaves) * LEAF);
        // Climb to the nearest waiting sibling that is still within the limit.
        do {
            if (!waiting) return;
            const int up = __ffs(waiting) - 1;
            node = node >> up ^ 1;
            waiting = waiting >> up ^ 1;
        } while (!(distance_to(tree.boxes + node) < limit));
    }
}

// Calls `visit(point, squared distance)` for the points that are nearer than `limit`, which it may lower.
template <class Visit> DEVICE void search(const Tree& tree, float3 p, const float& limit, Visit visit) {
    search_leaves(tree, [&](const Box* box) { return to_box(box, p); }, limit, [&](const float4* leaf) {
        for (int i = 0; i < LEAF; i++) {
            const float4 point = __ldg(leaf + i);
            const float distance = squared_length(place(point) - p);
            if (distance < limit) visit(point, distance);
        }
    });
}

// Its index is -1 where no point is nearer than `limit`, which otherwise becomes the squared distance.
DEVICE float4 nearest_point(const Tree& tree, float3 p, float& limit) {
    float4 found{0, 0, 0, __int_as_float(-1)};
    search(tree, p, limit, [&](float4 point, float distance) {
        found = point;
        limit = distance;
    });
    return found;
}
