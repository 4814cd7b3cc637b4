// Sorting a few thousand keys in one launch: a key's place is the number of keys that come before it.

#include "common.cuh"

// A warp for each key. Of equal keys, the earlier comes first.
KERNEL sort_by_rank(const u64* __restrict__ keys, i64 size, i64* order) {
    const int index = thread_index() / 32;
    if (index >= size) return;
    const u64 key = keys[index];
    u32 rank = 0;
#pragma unroll 8
    for (int other = lane_id(); other < index; other += 32) rank += keys[other] <= key;
#pragma unroll 8
    for (int other = index + lane_id(); other < size; other += 32) rank += keys[other] < key;
    rank = warp_sum(rank);
    if (lane_id() == 0) order[rank] = index;
}
