// The classic farthest point sampling: a block for each cloud, and a pass over all its points for each pick.

extern "C" __global__ void sample(const float* points, long long size, long long count, float* gaps, long long* picks) {
    __shared__ float best_gaps[1024];
    __shared__ int best_points[1024];
    const int t = threadIdx.x, begin = blockIdx.x * size;
    int pick = begin;
    for (int n = 0; n < count; n++) {
        if (t == 0) picks[blockIdx.x * count + n] = pick;
        const float x = points[3 * pick], y = points[3 * pick + 1], z = points[3 * pick + 2];
        float best_gap = -1;
        int best = 0;
        for (int i = begin + t; i < begin + size; i += 1024) {
            const float dx = points[3 * i] - x, dy = points[3 * i + 1] - y, dz = points[3 * i + 2] - z;
            const float gap = gaps[i] = fminf(gaps[i], __fmul_rn(dx, dx) + __fmul_rn(dy, dy) + __fmul_rn(dz, dz));
            if (gap > best_gap) best_gap = gap, best = i;
        }
        __syncthreads();
        best_gaps[t] = best_gap, best_points[t] = best;
        for (int half = 512; half; half /= 2) {
            __syncthreads();
            const int o = t + half;
            if (t < half && (best_gaps[o] > best_gaps[t] || (best_gaps[o] == best_gaps[t] && best_points[o] < best_points[t])))
                best_gaps[t] = best_gaps[o], best_points[t] = best_points[o];
        }
        __syncthreads();
        pick = best_points[0];
    }
}
