// The fixed-point scale of cone voting, as `fixed_point_scale` in cone.py chooses it. The host need not wait for it.

#include "cone.cuh"

// As in cone.py.
constexpr int WEIGHT_SHIFT = 21;
constexpr int WEIGHT_BINS = INFINITY_BITS >> WEIGHT_SHIFT;
constexpr double MAX_SCALE = 1e38;

// A histogram of the voters' weights, by the top bits of their float form.
KERNEL count_weights(const float* __restrict__ gradient, i64 voxels, u64* counts) {
    __shared__ u32 bins[WEIGHT_BINS];
    for (int i = threadIdx.x; i < WEIGHT_BINS; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    for (i64 i = thread_index(); i < voxels; i += thread_count()) {
        u32 bits = __float_as_uint(norm3df(gradient[3 * i], gradient[3 * i + 1], gradient[3 * i + 2]));
        if (bits > 0 && bits < INFINITY_BITS) atomicAdd(bins + (bits >> WEIGHT_SHIFT), 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < WEIGHT_BINS; i += blockDim.x)
        if (bins[i]) atomicAdd(counts + i, (u64)bins[i]);
}

// One block, with a thread for each bin, from the heaviest down. A vote comes from at most `voters`, and has this `room`.
KERNEL choose_scale(const u64* counts, i64 voters, double room, Scale* scale) {
    const int bin = WEIGHT_BINS - 1 - (int)threadIdx.x;
    auto lower_edge = [](int bin) { return (double)__uint_as_float(min((u32)bin << WEIGHT_SHIFT, INFINITY_BITS - 1)); };
    i64 all_counts;
    const i64 heaviest = min(block_running_sum(bin < 0 ? 0 : counts[bin], all_counts), voters);

    const double bound = block_sum(bin < 0 ? 0 : heaviest * (lower_edge(bin + 1) - lower_edge(bin)));
    if (threadIdx.x) return;
    const float factor = bound > 0 ? fmin(room / bound, MAX_SCALE) : 1;
    int exponent;
    const float mantissa = frexpf(factor, &exponent);
    *scale = {factor, mantissa, ldexpf(1, exponent)};
}
