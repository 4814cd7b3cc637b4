// The classic vote: a thread for each output voxel tests every voxel of the bounding box, a slice at a time from shared memory.

extern "C" __global__ void vote(const float* gradient, long long side, long long radius, double cos_phi, float* votes) {
    extern __shared__ float slice[];
    const int n = side, r = radius, span = 32 + 2 * r, z = blockIdx.z;
    const int y = blockIdx.y * 32 + threadIdx.y, x = blockIdx.x * 32 + threadIdx.x;
    float total = 0;
    for (int dz = -r; dz <= r; dz++) {
        if (z - dz < 0 || z - dz >= n) continue;
        __syncthreads();
        for (int i = threadIdx.y * 32 + threadIdx.x; i < span * span; i += 1024) {
            const int vy = blockIdx.y * 32 + i / span - r, vx = blockIdx.x * 32 + i % span - r;
            const bool inside = vy >= 0 && vy < n && vx >= 0 && vx < n;
            for (int c = 0; c < 3; c++) slice[3 * i + c] = inside ? gradient[(((z - dz) * side + vy) * side + vx) * 3 + c] : 0;
        }
        __syncthreads();
        for (int dy = -r; dy <= r; dy++)
            for (int dx = -r; dx <= r; dx++) {
                const int squared = dz * dz + dy * dy + dx * dx;
                if (squared == 0 || squared > r * r) continue;
                const float* g = slice + 3 * ((threadIdx.y + r - dy) * span + threadIdx.x + r - dx);
                const float weight = sqrtf(g[0] * g[0] + g[1] * g[1] + g[2] * g[2]);
                if (g[0] * dz + g[1] * dy + g[2] * dx >= (float)cos_phi * weight * sqrtf(squared)) total += weight;
            }
    }
    votes[(z * side + y) * side + x] = total;
}
