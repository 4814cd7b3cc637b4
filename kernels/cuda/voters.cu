// Making voters from a volume, and turning them between passes.
//
// A voter points along the gradient and weighs the root of its length, so that a dim cell is not drowned by a bright one.
// Vectors are in (z, y, x) order, whatever float3 calls its members.

#include "vectors.cuh"
#include "volume.cuh"

constexpr float ROUNDING_NOISE = 2e-6f;  // as a share of the value: a smaller difference is the blur's rounding

DEVICE float slope(float after, float before, float drift, float gain) {
    const float step = after - before - drift;
    return fabsf(step) > ROUNDING_NOISE * fabsf(after) ? step * gain : 0;
}

// A block for each slice, of `size` probes. The median is found bit by bit, as a whole number that orders like the float.
KERNEL median_changes(const float* __restrict__ probes, i64 size, float* medians) {
    const float* before = probes + max((int)blockIdx.x - 1, 0) * size;
    const float* after = probes + min(blockIdx.x + 1, gridDim.x - 1) * size;
    auto ordered = [](u32 bits) { return bits >> 31 ? ~bits : bits | 1u << 31; };
    auto count_below = [&](u32 limit) {
        int count = 0;
        for (i64 i = threadIdx.x; i - threadIdx.x < size; i += blockDim.x) {
            const float change = i < size ? after[i] - before[i] : NOT_A_NUMBER;
            count += __syncthreads_count(!isnan(change) && ordered(__float_as_uint(change)) < limit);
        }
        return count;
    };
    const int measured = count_below(~0u);
    u32 median = 0;
    for (u32 bit = 1u << 31; bit; bit >>= 1)
        if (count_below(median | bit) <= measured / 2) median |= bit;
    if (threadIdx.x == 0) medians[blockIdx.x] = measured ? __uint_as_float(median >> 31 ? median ^ 1u << 31 : ~median) : 0;
}

KERNEL voters(const float* __restrict__ volume, Shape shape, float3 gains, const float* drift, float3* out) {
    const i64 i = thread_index();
    if (i >= shape.size()) return;
    const auto [z, y, x] = shape.voxel(i);
    const float3 g{
        slope(volume[shape.nearest(z + 1, y, x)], volume[shape.nearest(z - 1, y, x)], drift[z], gains.x),
        slope(volume[shape.nearest(z, y + 1, x)], volume[shape.nearest(z, y - 1, x)], 0, gains.y),
        slope(volume[shape.nearest(z, y, x + 1)], volume[shape.nearest(z, y, x - 1)], 0, gains.z),
    };
    const float length = norm3df(g.x, g.y, g.z);
    out[i] = length > 0 && length < INFINITE ? g * (1 / sqrtf(length)) : float3{0, 0, 0};
}

// Points each voter at the strongest vote inside its cone. `units` are the directions of the `offsets`.
KERNEL turn_voters(
    const float3* voters, const float* __restrict__ votes, Shape shape, const Voxel* __restrict__ offsets,
    const float3* __restrict__ units, i64 count, double cos, i64 first, i64 end, float3* out
) {
    const i64 i = first + thread_index();
    if (i >= end) return;
    const Voxel at = shape.voxel(i);
    const float3 g = voters[i];
    const float weight = sqrtf(dot(g, g));
    const float min_dot = (float)cos * weight;
    float3 turned = g;
    float best = 0;
    for (int k = 0; k < count && weight > 0; k++) {
        if (dot(g, units[k]) < min_dot || !shape.holds(at + offsets[k])) continue;
        const float vote = votes[shape.index(at + offsets[k])];
        if (vote > best) {
            best = vote;
            turned = units[k] * weight;
        }
    }
    out[i] = turned;
}
