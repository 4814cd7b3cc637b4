// The classic ICP system: a thread for each pixel, 27 sums reduced through shared memory, and the rest on the host.

extern "C" __global__ void sums(
    const float* points, const float* normals, const float* target_points, const float* target_normals,
    long long height, long long width, const float* parameters, float* partial
) {
    __shared__ float shared[27][256];
    const float *pose = parameters, *camera = parameters + 12, *gates = parameters + 16;
    const int i = blockIdx.x * 256 + threadIdx.x;
    float row[7] = {}, p[3] = {}, n[3] = {};
    for (int a = 0; a < 3 && i < height * width; a++) {
        p[a] = pose[4 * a + 3];
        for (int b = 0; b < 3; b++) p[a] += pose[4 * a + b] * points[3 * i + b], n[a] += pose[4 * a + b] * normals[3 * i + b];
    }
    const float u = camera[0] * p[0] / p[2] + camera[2], v = camera[1] * p[1] / p[2] + camera[3];
    if (p[2] > 0 && u >= 0 && u < width - 1 && v >= 0 && v < height - 1) {
        float m[3] = {}, d[3] = {p[0], p[1], p[2]};
        for (int y = v; y <= (int)v + 1; y++)
            for (int x = u; x <= (int)u + 1; x++)
                for (int a = 0; a < 3; a++) {
                    const float weight = (1 - fabsf(u - x)) * (1 - fabsf(v - y));
                    d[a] -= weight * target_points[3 * (y * width + x) + a], m[a] += weight * target_normals[3 * (y * width + x) + a];
                }
        if (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] <= gates[0] && fabsf(n[0] * m[0] + n[1] * m[1] + n[2] * m[2]) >= gates[1])
            for (int a = 0; a < 3; a++) {
                row[a] = p[(a + 1) % 3] * m[(a + 2) % 3] - p[(a + 2) % 3] * m[(a + 1) % 3];
                row[3 + a] = m[a], row[6] -= m[a] * d[a];
            }
    }
    for (int a = 0, entry = 0; a < 6; a++)
        for (int b = a; b < 7; b++) shared[entry++][threadIdx.x] = row[a] * row[b];
    for (int half = 128; half; half /= 2) {
        __syncthreads();
        for (int entry = 0; entry < 27 && threadIdx.x < half; entry++) shared[entry][threadIdx.x] += shared[entry][threadIdx.x + half];
    }
    __syncthreads();
    if (threadIdx.x < 27) partial[blockIdx.x * 27 + threadIdx.x] = shared[threadIdx.x][0];
}
