// The signed distance from each query to the nearest point of a mesh: a thread for each query.
//
// The sign is that of the way from the nearest point, along the normal there. On an edge or a corner, that normal is the
// sum of those of the triangles which meet there, each weighted by its angle (Baerentzen and Aanaes, 2005). A second,
// tiny search finds those triangles, so they need not share their vertices.

#include "tree.cuh"

constexpr float PI = 3.14159265f;

struct Triangle {
    float3 a, b, c;

    DEVICE float3 area_vector() const { return cross(b - a, c - a); }
};

// The triangle of a leaf's point, as seen from p.
DEVICE Triangle relative_to(const Triangle* triangles, float4 point, float3 p) {
    const Triangle triangle = triangles[index_of(point)];
    return {triangle.a - p, triangle.b - p, triangle.c - p};
}

// These two give the point that is nearest to 0 0 0.
DEVICE float3 nearest_on_edge(float3 start, float3 end) {
    const float3 along = end - start;
    return start + along * __saturatef(-dot(start, along) / dot(along, along));  // which takes NaN to 0
}

DEVICE float3 nearest_on(const Triangle& t) {
    const float3 n = t.area_vector();
    const bool is_over_face = dot(cross(t.a, t.b - t.a), n) > 0 && dot(cross(t.b, t.c - t.b), n) > 0
                           && dot(cross(t.c, t.a - t.c), n) > 0;
    if (is_over_face) return n * (dot(n, t.a) / dot(n, n));
    auto nearer = [](float3 one, float3 other) { return dot(one, one) <= dot(other, other) ? one : other; };
    return nearer(nearer(nearest_on_edge(t.a, t.b), nearest_on_edge(t.b, t.c)), nearest_on_edge(t.c, t.a));
}

// How much of a turn about 0 0 0 the triangle takes, given that it touches that place.
DEVICE float angle_at_origin(const Triangle& t, float squared_tolerance) {
    const float twice_area = sqrtf(dot(t.area_vector(), t.area_vector()));
    if (dot(t.a, t.a) < squared_tolerance) return atan2f(twice_area, dot(t.b - t.a, t.c - t.a));
    if (dot(t.b, t.b) < squared_tolerance) return atan2f(twice_area, dot(t.c - t.b, t.a - t.b));
    if (dot(t.c, t.c) < squared_tolerance) return atan2f(twice_area, dot(t.a - t.c, t.b - t.c));
    return PI;
}

// Calls `visit(triangle as seen from p, its nearest point)` for those that are nearer than `limit`.
template <class Visit>
DEVICE void search_triangles(const Tree& tree, const Triangle* triangles, float3 p, const float& limit, Visit visit) {
    search_leaves(tree, [&](const Box* box) { return to_box(box, p); }, limit, [&](const float4* leaf) {
        for (int k = 0; k < LEAF && index_of(leaf[k]) >= 0; k++) {
            const Triangle triangle = relative_to(triangles, leaf[k], p);
            const float3 nearest = nearest_on(triangle);
            if (dot(nearest, nearest) < limit) visit(triangle, nearest);
        }
    });
}

KERNEL mesh_distances(const float3* queries, float* out, i64 size, Tree tree, const Triangle* triangles, double tolerance) {
    const i64 i = thread_index();
    if (i >= size) return;
    const float3 p = queries[i];
    float squared = INFINITE;
    float3 way{};  // from p to the mesh
    search_triangles(tree, triangles, p, squared, [&](const Triangle&, float3 nearest) {
        way = nearest;
        squared = dot(nearest, nearest);
    });

    const float distance = sqrtf(squared);
    const float touching = tolerance * (1 + distance);
    float3 normal{};
    search_triangles(tree, triangles, p + way, touching * touching, [&](const Triangle& triangle, float3) {
        const float3 n = triangle.area_vector();
        if (dot(n, n) > 0) normal = normal + n * (angle_at_origin(triangle, touching * touching) * rsqrtf(dot(n, n)));
    });
    out[i] = dot(way, normal) > 0 ? -distance : distance;
}
