// Running sums of the counts that another kernel's blocks have left.

#include "common.cuh"

// One block, in place.
KERNEL add_up(i64* counts, i64 size) {
    i64 so_far = 0;
    for (i64 first = 0; first < size; first += blockDim.x) {
        const i64 i = first + threadIdx.x;
        i64 total;
        const i64 sum = block_running_sum(i < size ? counts[i] : 0, total);
        if (i < size) counts[i] = so_far + sum;
        so_far += total;
    }
}
