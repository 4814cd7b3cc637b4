// Sorting up to a few hundred thousand keys in two launches. Of equal keys, the earlier comes first.
//
// Each block sorts one *run* of the keys. A key's place is then the number of keys that come before it in all runs.

#include "common.cuh"

constexpr int RUN = 2048;  // keys, as in sort.py. A block has a thread for each two.
constexpr u64 LAST_KEY = ~0ull;  // fills the last run

// A bitonic sort. `origins` get where in its run each sorted key came from.
KERNEL sort_runs(const u64* __restrict__ keys, i64 size, u64* runs, u16* origins) {
    __shared__ u64 run[RUN];
    __shared__ u16 origin[RUN];
    const i64 first = (i64)blockIdx.x * RUN;
    for (int i = threadIdx.x; i < RUN; i += blockDim.x) {
        run[i] = first + i < size ? keys[first + i] : LAST_KEY;
        origin[i] = i;
    }
    for (int width = 2; width <= RUN; width *= 2)
        for (int step = width / 2; step; step /= 2) {
            __syncthreads();
            const int a = 2 * threadIdx.x - (threadIdx.x & (step - 1));
            const int b = a + step;
            const u64 key_a = run[a], key_b = run[b];
            const u16 origin_a = origin[a], origin_b = origin[b];
            const bool is_falling = key_a > key_b || (key_a == key_b && origin_a > origin_b);
            const bool should_rise = (a & width) == 0;
            if (is_falling == should_rise) {
                run[a] = key_b, origin[a] = origin_b;
                run[b] = key_a, origin[b] = origin_a;
            }
        }
    __syncthreads();
    for (int i = threadIdx.x; i < RUN; i += blockDim.x) {
        runs[first + i] = run[i];
        origins[first + i] = origin[i];
    }
}

// How many keys of a sorted run are smaller than this one, or with `or_equal` no larger.
DEVICE int count_before(const u64* __restrict__ run, u64 key, bool or_equal) {
    auto is_before = [&](int i) { return run[i] < key || (or_equal && run[i] == key); };
    int count = 0;
#pragma unroll
    for (int step = RUN / 2; step; step /= 2) count += is_before(count + step - 1) ? step : 0;
    return count + is_before(count);
}

// A thread for each key.
KERNEL merge_runs(const u64* __restrict__ runs, const u16* __restrict__ origins, i64 size, i64* order) {
    const int i = thread_index();
    if (i >= size) return;
    const u64 key = runs[i];
    const int own_first = i - i % RUN;
    int place = i - own_first;
#pragma unroll 4
    for (int first = 0; first < own_first; first += RUN) place += count_before(runs + first, key, true);
#pragma unroll 4
    for (int first = own_first + RUN; first < size; first += RUN) place += count_before(runs + first, key, false);
    order[place] = own_first + origins[i];
}
