// Names and warp-wide steps that all kernels use.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL extern "C" __global__ void
#define DEVICE __device__ __forceinline__
#define INFINITY_BITS 0x7f800000u  // floats that are not negative order like their bits
#define INFINITE __int_as_float(INFINITY_BITS)
#define NOT_A_NUMBER __int_as_float(0x7fc00000)

constexpr u32 ALL_LANES = 0xffffffffu;

DEVICE int lane_id() { return threadIdx.x & 31; }
DEVICE int warp_id() { return threadIdx.x >> 5; }
DEVICE int warp_count() { return blockDim.x >> 5; }
DEVICE i64 thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }
DEVICE i64 thread_count() { return (i64)gridDim.x * blockDim.x; }
DEVICE int clamp(int value, int low, int high) { return min(max(value, low), high); }

// Removes the lowest lane from a ballot and gives its number.
DEVICE int pop_lane(u32& lanes) {
    int lane = __ffs(lanes) - 1;
    lanes &= lanes - 1;
    return lane;
}

template <class T> DEVICE T from_lane(T value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

template <class T> DEVICE T warp_sum(T value) {
    for (int step = 16; step; step >>= 1) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

template <class T> DEVICE T warp_max(T value) {
    for (int step = 16; step; step >>= 1) value = max(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

#if __CUDA_ARCH__ >= 800
DEVICE u32 warp_max(u32 value) { return __reduce_max_sync(ALL_LANES, value); }
DEVICE u32 warp_sum(u32 value) { return __reduce_add_sync(ALL_LANES, value); }
#endif

// The sum over this lane and those before it.
template <class T> DEVICE T warp_running_sum(T value) {
    for (int step = 1; step < 32; step <<= 1) {
        T before = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_id() >= step) value += before;
    }
    return value;
}

// The sum over this thread and those before it in the block; `total` is the sum over all.
DEVICE i64 block_running_sum(i64 value, i64& total) {
    __shared__ i64 warp_totals[32];
    value = warp_running_sum(value);
    __syncthreads();
    if (lane_id() == 31) warp_totals[warp_id()] = value;
    __syncthreads();
    i64 other = lane_id() < warp_count() ? warp_totals[lane_id()] : 0;
    total = warp_sum(other);
    return value + warp_sum(lane_id() < warp_id() ? other : 0);
}

// The sum over the block, which all its threads get.
DEVICE double block_sum(double value) {
    __shared__ double warp_totals[32];
    value = warp_sum(value);
    __syncthreads();
    if (lane_id() == 0) warp_totals[warp_id()] = value;
    __syncthreads();
    return warp_sum(lane_id() < warp_count() ? warp_totals[lane_id()] : 0);
}

// Makes `blocks` blocks of a cooperative launch wait for each other. `*arrivals` starts at 0.
struct Barrier {
    u32* arrivals;
    u32 blocks;
    u32 goal;  // the arrivals that end the current wait; counting on saves a reset

    DEVICE void wait() {
        __syncthreads();
        if (blocks == 1) return;
        goal += blocks;
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrivals, 1);
            while ((int)(*(volatile u32*)arrivals - goal) < 0) {}
            __threadfence();
        }
        __syncthreads();
    }
};

// How many of the sorted values are at most `value`.
DEVICE i64 count_up_to(const i64* sorted, i64 size, i64 value) {
    i64 low = 0;
    while (low < size) {
        i64 middle = (low + size) / 2;
        if (sorted[middle] <= value) low = middle + 1;
        else size = middle;
    }
    return low;
}
