// Sums over the voxels of each label, in a volume of fewer than 2^31 voxels.
//
// One pass finds each label's bounding box. A block then walks through one box, and adds in a fixed order, so that the
// sums are the same on every run. VALUE is the type of the intensities.

#include "volume.cuh"

constexpr int MOMENTS = 10;
constexpr int INTENSITIES = 3;
constexpr double LARGEST_MEASUREMENT = 1e30;

struct Box { Voxel low, high; };  // `high` is exclusive, and 0 for a label that has no voxel

// Like `Shape::voxel`, but in 32 bits, which divide several times faster.
DEVICE Voxel voxel_in(Shape shape, u32 index) {
    const u32 line = index / shape.x;
    return {(int)(line / shape.y), (int)(line % shape.y), (int)(index % shape.x)};
}

// Most voxels lie inside the box that has been found so far, and need no atomic.
DEVICE void widen(int* low, int* high, int position) {
    if (position < *(volatile int*)low) atomicMin(low, position);
    if (position >= *(volatile int*)high) atomicMax(high, position + 1);
}

KERNEL label_boxes(const int* __restrict__ labels, Shape shape, Box* boxes) {
    const i64 i = thread_index();
    if (i >= shape.size()) return;
    const int label = labels[i];
    if (!label) return;
    const Voxel at = voxel_in(shape, i);
    const bool is_inside_run = at.x > 0 && at.x < shape.x - 1 && labels[i - 1] == label && labels[i + 1] == label;
    if (is_inside_run) return;
    Box& box = boxes[label - 1];
    widen(&box.low.z, &box.high.z, at.z);
    widen(&box.low.y, &box.high.y, at.y);
    widen(&box.low.x, &box.high.x, at.x);
}

// Calls `visit(voxel, index)` for this thread's share of the voxels of the block's label.
template <class Visit> DEVICE void for_own_voxels(const int* labels, Shape shape, Box box, Visit visit) {
    const Shape sides = {box.high.z - box.low.z, box.high.y - box.low.y, box.high.x - box.low.x};
    const int label = blockIdx.x + 1;
    const u32 size = sides.size();
    for (u32 i = threadIdx.x; i < size; i += blockDim.x) {
        const Voxel at = box.low + voxel_in(sides, i);
        const i64 index = shape.index(at);
        if (labels[index] == label) visit(at, index);
    }
}

// Of a value from each warp.
template <class T, class Combine> DEVICE T over_warps(T of_warp, Combine combine) {
    __shared__ T values[32];
    __syncthreads();
    if (lane_id() == 0) values[warp_id()] = of_warp;
    __syncthreads();
    T result = values[0];
    for (int warp = 1; warp < warp_count(); warp++) result = combine(result, values[warp]);
    return result;
}

template <class T> DEVICE T block_sum(T value) { return over_warps(warp_sum(value), [](T a, T b) { return a + b; }); }
template <class T> DEVICE T block_max(T value) { return over_warps(warp_max(value), [](T a, T b) { return max(a, b); }); }

KERNEL add_label_moments(
    const int* __restrict__ labels, Shape shape, const Box* __restrict__ boxes, Voxel corner, i64* totals
) {
    const Box box = boxes[blockIdx.x];
    if (!box.high.x) return;
    i64 sums[MOMENTS] = {};
    for_own_voxels(labels, shape, box, [&](Voxel at, i64) {
        const i64 z = at.z + corner.z, y = at.y + corner.y, x = at.x + corner.x;
        const i64 terms[MOMENTS] = {1, z, y, x, z * z, y * y, x * x, z * y, z * x, y * x};
        #pragma unroll
        for (int k = 0; k < MOMENTS; k++) sums[k] += terms[k];
    });
    #pragma unroll
    for (int k = 0; k < MOMENTS; k++) {
        const i64 sum = block_sum(sums[k]);
        if (threadIdx.x == 0) totals[(i64)MOMENTS * blockIdx.x + k] += sum;
    }
}

// The grid has a row for each channel.
KERNEL add_label_intensities(
    const int* __restrict__ labels, Shape shape, const Box* __restrict__ boxes, const VALUE* __restrict__ values,
    double* totals
) {
    const Box box = boxes[blockIdx.x];
    if (!box.high.x) return;
    const int channel = blockIdx.y, channels = gridDim.y;
    double count = 0, sum = 0, highest = -INFINITE;
    for_own_voxels(labels, shape, box, [&](Voxel, i64 index) {
        const double value = values[index * channels + channel];
        if (!(fabs(value) < LARGEST_MEASUREMENT)) return;
        count += 1;
        sum += value;
        highest = max(highest, value);
    });
    count = block_sum(count);
    sum = block_sum(sum);
    highest = block_max(highest);
    if (threadIdx.x == 0) {
        double* row = totals + INTENSITIES * ((i64)blockIdx.x * channels + channel);
        row[0] += count;
        row[1] += sum;
        row[2] = max(row[2], highest);
    }
}
