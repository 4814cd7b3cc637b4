// What every kind of ICP shares: summing the pairs' rows in a fixed order, and the step that the sums ask for.

#include "vectors.cuh"

// Where the sums lie, as in interface.py. The upper triangle of AtA, by rows, comes first.
constexpr int ATB = 21;
constexpr int SQUARED_ERROR = 27;
constexpr int POSITION = 28;
constexpr int SQUARED_POSITION = 31;
constexpr int PAIRS = 32;  // last, so that the other 32 have a lane each
constexpr int SUMS = 33;

constexpr int POSE_VALUES = 12;  // before the sums in a row of the history
constexpr int MIN_PAIRS = 6;  // one for each degree of freedom
constexpr double DAMPING = 1e-6;  // ICP_DAMPING in interface.py
constexpr int ICP_THREADS = 512;  // THREADS in icp.py
constexpr int ICP_WARPS = ICP_THREADS / 32;

// The top three rows of a 4x4 matrix.
template <class T> struct Pose {
    T m[POSE_VALUES];

    DEVICE float3 rotate(float3 v) const {
        return {
            m[0] * v.x + m[1] * v.y + m[2] * v.z,
            m[4] * v.x + m[5] * v.y + m[6] * v.z,
            m[8] * v.x + m[9] * v.y + m[10] * v.z,
        };
    }
    DEVICE float3 move(float3 p) const { return rotate(p) + float3{m[3], m[7], m[11]}; }
};

// One thread's part of the normal equations.
struct Sums {
    float values[32] = {};
    float pairs = 0;

    // The row [p x m, m] = b, with a weight.
    DEVICE void add_row(float3 p, float3 m, float b, float weight) {
        const float3 turn = cross(p, m);
        const float a[6] = {turn.x, turn.y, turn.z, m.x, m.y, m.z};
        int entry = 0;
#pragma unroll
        for (int i = 0; i < 6; i++) {
#pragma unroll
            for (int j = i; j < 6; j++) values[entry++] += weight * a[i] * a[j];
            values[ATB + i] += weight * a[i] * b;
        }
    }

    DEVICE void add_pair(float3 p, float squared_error) {
        values[SQUARED_ERROR] += squared_error;
        values[POSITION] += p.x;
        values[POSITION + 1] += p.y;
        values[POSITION + 2] += p.z;
        values[SQUARED_POSITION] += dot(p, p);
        pairs++;
    }

    // Halves the values that a lane holds at each step: 31 shuffles leave lane i with the warp's sum of value i.
    template <int HALF = 16> DEVICE float fold() {
        const bool upper = lane_id() & HALF;
#pragma unroll
        for (int i = 0; i < HALF; i++) {
            const float kept = upper ? values[i + HALF] : values[i];
            const float given = upper ? values[i] : values[i + HALF];
            values[i] = kept + __shfl_xor_sync(ALL_LANES, given, HALF);
        }
        if constexpr (HALF > 1) return fold<HALF / 2>();
        else return values[0];
    }

    // Leaves the whole grid's sums in every block's shared `totals`. `partials` has a row of SUMS for each block.
    DEVICE void reduce(Barrier& barrier, double* partials, double* totals) {
        __shared__ double by_warp[ICP_WARPS][SUMS];
        auto gather = [&](double* out) {
            __syncthreads();
            if (threadIdx.x < SUMS) {
                double total = 0;
                for (int w = 0; w < ICP_WARPS; w++) total += by_warp[w][threadIdx.x];
                out[threadIdx.x] = total;
            }
        };
        const float warp_pairs = warp_sum(pairs);
        by_warp[warp_id()][lane_id()] = fold();
        if (lane_id() == 0) by_warp[warp_id()][PAIRS] = warp_pairs;
        gather(partials + blockIdx.x * SUMS);
        barrier.wait();
        double value = 0;
        double count = 0;
#pragma unroll 9
        for (int block = warp_id(); block < gridDim.x; block += ICP_WARPS) {
            value += partials[block * SUMS + lane_id()];
            count += partials[block * SUMS + PAIRS];
        }
        by_warp[warp_id()][lane_id()] = value;
        if (lane_id() == 0) by_warp[warp_id()][PAIRS] = count;
        gather(totals);
        __syncthreads();
    }
};

// Where an entry of the symmetric AtA lies among the sums.
DEVICE int entry_of(int row, int column) {
    const int first = min(row, column);
    return 6 * first + max(row, column) - first * (first + 1) / 2;
}

// The block writes the system for how far to go along each column M of `motions`: Mt AtA M and Mt Atb.
DEVICE void confine(const double* motions, const double* sums, double* confined) {
    const int i = threadIdx.x / 7;
    const int j = threadIdx.x % 7;  // 6 stands for Atb
    if (i < 6 && i <= j) {
        double total = 0;
#pragma unroll 1
        for (int k = 0; k < 6; k++) {
            double row = j < 6 ? 0 : sums[ATB + k];
            for (int l = 0; l < 6 && j < 6; l++) row += sums[entry_of(k, l)] * motions[6 * l + j];
            total += motions[6 * k + i] * row;
        }
        confined[j < 6 ? entry_of(i, j) : ATB + i] = total;
    }
    __syncthreads();
}

// Solves the damped system by elimination, and applies its rotation vector and translation on the left of the pose.
// With `motions`, the system is the one from `confine`. Gives the squared length of the step.
DEVICE double advance(Pose<double>& pose, const double* sums, const double* motions) {
    double a[6][6];  // only the upper triangle is used
    double x[6];  // Atb, which becomes the step
    double over_pivot[6];
    int entry = 0;
#pragma unroll
    for (int i = 0; i < 6; i++) {
#pragma unroll
        for (int j = i; j < 6; j++) a[i][j] = sums[entry++];
        x[i] = sums[ATB + i];
    }
    // Rotation and translation have different units, so each is damped by its own mean diagonal.
#pragma unroll
    for (int first = 0; first < 6; first += 3) {
        const double extra = DAMPING / 3 * (a[first][first] + a[first + 1][first + 1] + a[first + 2][first + 2]) + 1e-30;
#pragma unroll
        for (int i = first; i < first + 3; i++) a[i][i] += extra;
    }
#pragma unroll
    for (int k = 0; k < 6; k++) {
        over_pivot[k] = 1 / a[k][k];
#pragma unroll
        for (int i = k + 1; i < 6; i++) {
            const double factor = a[k][i] * over_pivot[k];
#pragma unroll
            for (int j = i; j < 6; j++) a[i][j] -= factor * a[k][j];
            x[i] -= factor * x[k];
        }
    }
#pragma unroll
    for (int k = 5; k >= 0; k--) {
        x[k] *= over_pivot[k];
#pragma unroll
        for (int i = 0; i < k; i++) x[i] -= a[i][k] * x[k];
    }
    if (motions) {
        double step[6] = {};
#pragma unroll
        for (int i = 0; i < 36; i++) step[i / 6] += motions[i] * x[i % 6];
#pragma unroll
        for (int i = 0; i < 6; i++) x[i] = step[i];
    }
    const double squared_angle = x[0] * x[0] + x[1] * x[1] + x[2] * x[2];
    if (!isfinite(squared_angle + x[3] + x[4] + x[5])) return 0;

    // As a unit quaternion (w, q), the rotation turns v into v + 2 w (q x v) + 2 q x (q x v).
    const double over_angle = rsqrt(squared_angle + 1e-24);
    double s, w;  // the sine and cosine of half the angle
    sincospi((squared_angle + 1e-24) * over_angle * (0.5 / 3.14159265358979323846), &s, &w);
    const double qx = s * over_angle * x[0], qy = s * over_angle * x[1], qz = s * over_angle * x[2];
#pragma unroll
    for (int column = 0; column < 4; column++) {
        double* v = pose.m + column;
        const double tx = 2 * (qy * v[8] - qz * v[4]);
        const double ty = 2 * (qz * v[0] - qx * v[8]);
        const double tz = 2 * (qx * v[4] - qy * v[0]);
        v[0] += w * tx + qy * tz - qz * ty + (column == 3 ? x[3] : 0);
        v[4] += w * ty + qz * tx - qx * tz + (column == 3 ? x[4] : 0);
        v[8] += w * tz + qx * ty - qy * tx + (column == 3 ? x[5] : 0);
    }
    return squared_angle + x[3] * x[3] + x[4] * x[4] + x[5] * x[5];
}

// Of `steps` steps, the first `moves` change the pose. One that is shorter than `tolerance` is the last.
struct Iterations {
    double tolerance;
    const double* motions;  // 6x6, or null: a step is a mixture of its columns
    int steps, moves;
};

// Runs the steps in one cooperative launch; `pair_up(step, pose, last totals, sums)` adds this thread's pairs.
// Every block solves for itself, so a step needs one barrier. `partials` has two sets of rows, used in turn.
// Without MAY_CONFINE, the motions are not read, and their code takes no registers.
template <bool MAY_CONFINE, class PairUp>
DEVICE void iterate(
    const Iterations& iterations, const Pose<double>& start, u32* arrivals, double* partials, double* history,
    PairUp pair_up
) {
    __shared__ Pose<double> pose;
    __shared__ double totals[SUMS];
    __shared__ double confined[ATB + 6];
    __shared__ bool converged;
    const double* motions = MAY_CONFINE ? iterations.motions : nullptr;
    Barrier barrier{arrivals, gridDim.x, 0};
    if (threadIdx.x == 0) {
        pose = start;
        converged = false;
    }
    for (int step = 0; step < iterations.steps; step++, history += POSE_VALUES + SUMS) {
        __syncthreads();
        if (converged) return;
        Pose<float> rounded;
#pragma unroll
        for (int i = 0; i < POSE_VALUES; i++) rounded.m[i] = pose.m[i];
        if (blockIdx.x == 0 && threadIdx.x < POSE_VALUES) history[threadIdx.x] = pose.m[threadIdx.x];
        Sums sums;
        pair_up(step, rounded, totals, sums);
        sums.reduce(barrier, partials + (step & 1) * gridDim.x * SUMS, totals);
        if (blockIdx.x == 0 && threadIdx.x < SUMS) history[POSE_VALUES + threadIdx.x] = totals[threadIdx.x];
        if (motions) confine(motions, totals, confined);
        if (threadIdx.x == 0 && step < iterations.moves) {
            const double* system = motions ? confined : totals;
            const double squared_step = totals[PAIRS] < MIN_PAIRS ? 0 : advance(pose, system, motions);
            converged = squared_step < iterations.tolerance * iterations.tolerance;
        }
    }
}
