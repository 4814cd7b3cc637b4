// The pose that takes points p nearest to their partners q, as `PoseFit` in pose_fits.py fits it.
//
// By Horn's method: the best rotation is the unit quaternion r that makes r^T N r largest, for a symmetric N that is made
// of the covariances. That is N's first eigenvector, which Jacobi's rotations find.

#include "common.cuh"

constexpr int MOMENTS = 16;  // 1, p, q and q p^T
constexpr int JACOBI_SWEEPS = 6;  // each about squares the error

struct PoseFit {
    double axis[3];
    int may_turn, has_axis;
};

// The top three rows of a 4x4 matrix.
struct FittedPose { double rows[3][4]; };

DEVICE void first_eigenvector(double (&n)[4][4], double (&vector)[4]) {
    double vectors[4][4] = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}};
#pragma unroll 1
    for (int sweep = 0; sweep < JACOBI_SWEEPS; sweep++)
#pragma unroll
        for (int i = 0; i < 3; i++)
#pragma unroll
            for (int j = i + 1; j < 4; j++) {
                const double half_gap = (n[j][j] - n[i][i]) / 2;
                const double below = half_gap + copysign(sqrt(half_gap * half_gap + n[i][j] * n[i][j]), half_gap);
                const double tan = below ? n[i][j] / below : 0;
                const double cos = rsqrt(1 + tan * tan), sin = tan * cos;
                auto turn = [&](double& a, double& b) {
                    const double turned_a = cos * a - sin * b;
                    b = sin * a + cos * b;
                    a = turned_a;
                };
                for (int k = 0; k < 4; k++) turn(n[k][i], n[k][j]);
                for (int k = 0; k < 4; k++) turn(n[i][k], n[j][k]);
                for (int k = 0; k < 4; k++) turn(vectors[i][k], vectors[j][k]);
            }
    double largest = -INFINITE;
    for (int i = 0; i < 4; i++)
        if (n[i][i] > largest) {
            largest = n[i][i];
            for (int k = 0; k < 4; k++) vector[k] = vectors[i][k];
        }
}

DEVICE FittedPose fit_pose(const double (&sums)[MOMENTS], const PoseFit& fit) {
    const double count = fmax(sums[0], 1.);
    double p[3], q[3], c[3][3];  // the means, and the covariances of q with p
    for (int a = 0; a < 3; a++) p[a] = sums[1 + a] / count, q[a] = sums[4 + a] / count;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++) c[a][b] = sums[7 + 3 * a + b] / count - q[a] * p[b];

    const double trace = c[0][0] + c[1][1] + c[2][2];
    double n[4][4] = {{trace}};
    for (int a = 0; a < 3; a++) {
        n[0][1 + a] = n[1 + a][0] = c[(a + 2) % 3][(a + 1) % 3] - c[(a + 1) % 3][(a + 2) % 3];
        for (int b = 0; b < 3; b++) n[1 + a][1 + b] = c[a][b] + c[b][a] - (a == b ? trace : 0);
    }
    double r[4] = {1, 0, 0, 0};
    if (fit.has_axis) {  // r is (cos, sin * axis) of half the angle, which leaves a 2x2 problem
        double mixed = 0, along = 0;
        for (int a = 0; a < 3; a++) {
            mixed += n[0][1 + a] * fit.axis[a];
            for (int b = 0; b < 3; b++) along += fit.axis[a] * n[1 + a][1 + b] * fit.axis[b];
        }
        const double half_angle = atan2(2 * mixed, trace - along) / 2;
        r[0] = cos(half_angle);
        for (int a = 0; a < 3; a++) r[1 + a] = sin(half_angle) * fit.axis[a];
    } else if (fit.may_turn) {
        first_eigenvector(n, r);
    }

    FittedPose pose;
    for (int a = 0; a < 3; a++) {
        const int next = (a + 1) % 3, last = (a + 2) % 3;
        double* row = pose.rows[a];
        row[a] = 2 * (r[0] * r[0] + r[1 + a] * r[1 + a]) - 1;
        row[next] = 2 * (r[1 + a] * r[1 + next] - r[0] * r[1 + last]);
        row[last] = 2 * (r[1 + a] * r[1 + last] + r[0] * r[1 + next]);
        row[3] = q[a] - (row[0] * p[0] + row[1] * p[1] + row[2] * p[2]);
    }
    return pose;
}
