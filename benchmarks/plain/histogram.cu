// The classic histogram: a set of bins in shared memory for each warp, merged by a second kernel; then a byte-wide look-up.

constexpr int WARPS = 6;

extern "C" __global__ void count(const unsigned* words, long long size, unsigned* partial) {
    __shared__ unsigned bins[WARPS][256];
    for (int i = threadIdx.x; i < WARPS * 256; i += blockDim.x) bins[i / 256][i % 256] = 0;
    __syncthreads();
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
        const unsigned word = words[i];
        for (int shift = 0; shift < 32; shift += 8) atomicAdd(&bins[threadIdx.x / 32][word >> shift & 255], 1);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) {
        unsigned total = 0;
        for (int warp = 0; warp < WARPS; warp++) total += bins[warp][bin];
        partial[blockIdx.x * 256 + bin] = total;
    }
}

extern "C" __global__ void merge(const unsigned* partial, long long blocks, unsigned* counts) {
    __shared__ unsigned sums[256];
    sums[threadIdx.x] = 0;
    for (int i = threadIdx.x; i < blocks; i += 256) sums[threadIdx.x] += partial[i * 256 + blockIdx.x];
    for (int half = 128; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) counts[blockIdx.x] = sums[0];
}

extern "C" __global__ void look_up(const unsigned char* image, long long size, const unsigned char* table, unsigned char* out) {
    const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < size) out[i] = table[image[i]];
}
