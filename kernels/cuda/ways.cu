// Voters that each name one voxel: casting their votes, finding the peaks, and following them back.
//
// A voter's way is rounded to whole voxels before it is added to its place, and votes are multiples of 1 / WHOLE_VOTE,
// which a float sums exactly. So a part of a volume gets the same votes as the whole, in whatever order they arrive.

#include "volume.cuh"

// As in interface.py
constexpr int WEIGHT = 0, CENTRE_SCORE = 1, WAY = 2, VOTER_VALUES = 5;
constexpr float LEAST_VOTING_LOGIT = -1, WHOLE_VOTE = 256;
constexpr int PEAK_COLUMNS = 7;

DEVICE i64 end_of_way(Shape shape, Voxel from, const float* way, float longest) {
    auto steps = [&](int axis) { return (int)rintf(fminf(fmaxf(way[axis], -longest), longest)); };
    return shape.nearest(from.z + steps(0), from.y + steps(1), from.x + steps(2));
}

KERNEL cast_votes(const float* __restrict__ voters, Shape shape, i64 longest, float* votes) {
    const i64 i = thread_index();
    if (i >= shape.size()) return;
    const float* voter = voters + VOTER_VALUES * i;
    if (!(voter[WEIGHT] > LEAST_VOTING_LOGIT)) return;
    const float weight = rintf(WHOLE_VOTE / (1 + expf(-voter[WEIGHT]))) / WHOLE_VOTE;
    atomicAdd(votes + end_of_way(shape, shape.voxel(i), voter + WAY, longest), weight);
}

DEVICE bool is_highest(const float* votes, Shape shape, Voxel at, int reach) {
    const i64 i = shape.index(at);
    for (int z = max(-reach, -at.z); z <= min(reach, shape.z - 1 - at.z); z++) {
        for (int y = -reach; y <= reach; y++) {
            for (int x = -reach; x <= reach; x++) {
                const Voxel other = at + Voxel{z, y, x};
                if (z * z + y * y + x * x > reach * reach || !shape.holds(other)) continue;
                const i64 j = shape.index(other);
                if (votes[j] > votes[i] || (votes[j] == votes[i] && j < i)) return false;
            }
        }
    }
    return true;
}

// Counts all peaks, but writes only as many rows as there is `room` for.
KERNEL vote_peaks(
    const float* __restrict__ votes, const float* __restrict__ voters, const float* __restrict__ image, Shape shape,
    i64 reach, double least, i64 room, int* count, double* rows
) {
    const i64 i = thread_index();
    if (i >= shape.size() || !(votes[i] > least)) return;
    const Voxel at = shape.voxel(i);
    if (!is_highest(votes, shape, at, 1) || !is_highest(votes, shape, at, reach)) return;
    const int peak = atomicAdd(count, 1);
    if (peak >= room) return;

    float score = -INFINITE;
    double brightness = 0;
    for (int k = 0; k < 27; k++) {
        const i64 neighbour = shape.nearest(at.z + k / 9 - 1, at.y + k / 3 % 3 - 1, at.x + k % 3 - 1);
        score = fmaxf(score, voters[VOTER_VALUES * neighbour + CENTRE_SCORE]);
        brightness += image[neighbour];
    }
    double* row = rows + (i64)PEAK_COLUMNS * peak;
    row[0] = parabola_top(votes, i, at.z, shape.z, (i64)shape.y * shape.x);
    row[1] = parabola_top(votes, i, at.y, shape.y, shape.x);
    row[2] = parabola_top(votes, i, at.x, shape.x, 1);
    row[3] = score;
    row[4] = i;
    row[5] = votes[i];
    row[6] = brightness / 27;
}

struct Place { double z, y, x; };

DEVICE float squared_distance(Place centre, Place radii, Voxel at) {
    const double z = (at.z - centre.z) / radii.z, y = (at.y - centre.y) / radii.y, x = (at.x - centre.x) / radii.x;
    return z * z + y * y + x * x;
}

// A warp for each centre. It takes over each voxel in its ellipsoid, unless the owner is nearer.
KERNEL nearest_centres(const Place* __restrict__ centres, i64 count, Place radii, Shape shape, int* owners) {
    const i64 index = thread_index() / 32;
    if (index >= count) return;
    const Place centre = centres[index];
    const Voxel corner = {
        max((int)ceil(centre.z - radii.z), 0), max((int)ceil(centre.y - radii.y), 0), max((int)ceil(centre.x - radii.x), 0)
    };
    const Shape box = {
        max(min((int)floor(centre.z + radii.z) + 1, shape.z) - corner.z, 0),
        max(min((int)floor(centre.y + radii.y) + 1, shape.y) - corner.y, 0),
        max(min((int)floor(centre.x + radii.x) + 1, shape.x) - corner.x, 0)
    };
    const int own = index + 1;
    for (i64 i = lane_id(); i < box.size(); i += 32) {
        const Voxel at = corner + box.voxel(i);
        const float distance = squared_distance(centre, radii, at);
        if (!(distance <= 1)) continue;
        int expected = 0;
        while (true) {
            const int owner = atomicCAS(owners + shape.index(at), expected, own);
            if (owner == expected) break;
            const float owners_distance = squared_distance(centres[owner - 1], radii, at);
            if (owners_distance < distance || (owners_distance == distance && owner < own)) break;
            expected = owner;
        }
    }
}

struct Sample {
    int voxel;
    float fraction;
};

DEVICE float between(float first, float second, float share) { return first + share * (second - first); }

// `samples` has those along z, then those along y, then those along x.
KERNEL follow_votes(
    const float* __restrict__ voters, const int* __restrict__ owners, Shape shape, const Sample* __restrict__ samples,
    i64 longest, Shape out_shape, int* out
) {
    const i64 i = thread_index();
    if (i >= out_shape.size()) return;
    const Voxel at = out_shape.voxel(i);
    const Sample z = samples[at.z], y = samples[out_shape.z + at.y], x = samples[out_shape.z + out_shape.y + at.x];

    auto interpolated = [&](int value) {
        auto corner = [&](int dz, int dy, int dx) {
            return voters[VOTER_VALUES * shape.nearest(z.voxel + dz, y.voxel + dy, x.voxel + dx) + value];
        };
        auto along_y = [&](int dz, int dx) { return between(corner(dz, 0, dx), corner(dz, 1, dx), y.fraction); };
        auto along_z = [&](int dx) { return between(along_y(0, dx), along_y(1, dx), z.fraction); };
        return between(along_z(0), along_z(1), x.fraction);
    };
    int owner = 0;
    if (interpolated(WEIGHT) > 0) {
        const float way[3] = {
            z.fraction + interpolated(WAY), y.fraction + interpolated(WAY + 1), x.fraction + interpolated(WAY + 2)
        };
        owner = owners[end_of_way(shape, {z.voxel, y.voxel, x.voxel}, way, longest)];
    }
    out[i] = owner;
}
