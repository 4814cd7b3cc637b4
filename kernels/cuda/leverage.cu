// Sampling a surface by the leverage of its normals, so that each of their three directions gets an equal share.
//
// The points' weights are laid end to end, and equally spaced *marks* are set along them. A point with a mark is taken.
// The weights are whole numbers, so that their sums are the same in any order.

#include "common.cuh"

constexpr double WHOLE_WEIGHT = 1ll << 32;  // as in cpu/leverage.py

struct SymmetricMatrix {
    double xx, xy, xz, yy, yz, zz;

    DEVICE SymmetricMatrix inverse() const {
        const SymmetricMatrix a{
            yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy, xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy,
        };
        const double share = 1 / (xx * a.xx + xy * a.xy + xz * a.xz);
        return {a.xx * share, a.xy * share, a.xz * share, a.yy * share, a.yz * share, a.zz * share};
    }

    DEVICE double quadratic_form(double x, double y, double z) const {
        return xx * x * x + yy * y * y + zz * z * z + 2 * (xy * x * y + xz * x * z + yz * y * z);
    }
};

// The mean of n n^T, with `ridge` added to its diagonal. All threads of the block get it.
DEVICE SymmetricMatrix scatter_of(const float3* normals, int size, double ridge) {
    SymmetricMatrix sums{};
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
        const double x = normals[i].x, y = normals[i].y, z = normals[i].z;
        sums = {sums.xx + x * x, sums.xy + x * y, sums.xz + x * z, sums.yy + y * y, sums.yz + y * z, sums.zz + z * z};
    }
    auto mean = [&](double sum) { return block_sum(sum) / size; };
    return {mean(sums.xx) + ridge, mean(sums.xy), mean(sums.xz), mean(sums.yy) + ridge, mean(sums.yz), mean(sums.zz) + ridge};
}

// One block, each of whose threads has a run of the points.
KERNEL sample_by_leverage(
    const float3* __restrict__ points, const float3* __restrict__ normals, i64 size, double ridge, i64 marks,
    float3* taken_points, float3* taken_normals, i64* taken_count
) {
    const SymmetricMatrix inverse = scatter_of(normals, size, ridge).inverse();
    auto weight_of = [&](int i) {
        const float3 n = normals[i];
        return (i64)((inverse.quadratic_form(n.x, n.y, n.z) + ridge) * WHOLE_WEIGHT);
    };
    const int run = (size + blockDim.x - 1) / blockDim.x;
    const int first = threadIdx.x * run;
    const int end = min(first + run, (int)size);

    i64 own_weight = 0, all_weight;
    for (int i = first; i < end; i++) own_weight += weight_of(i);
    const i64 earlier_weight = block_running_sum(own_weight, all_weight) - own_weight;

    // Mark k lies at (k + 1/2) / marks of all weight.
    auto for_each_marked = [&](auto take) {
        i64 weight = earlier_weight;
        i64 next_mark = (2 * marks * weight + all_weight) / (2 * all_weight);
        for (int i = first; i < end; i++) {
            weight += weight_of(i);
            auto is_passed = [&] { return (2 * next_mark + 1) * all_weight <= 2 * marks * weight; };
            if (is_passed()) take(i);
            while (is_passed()) next_mark++;
        }
    };
    i64 own_count = 0, all_count;
    for_each_marked([&](int) { own_count++; });
    i64 place = block_running_sum(own_count, all_count) - own_count;
    for_each_marked([&](int i) {
        taken_points[place] = points[i];
        taken_normals[place++] = normals[i];
    });
    if (threadIdx.x == 0) *taken_count = all_count;
}
