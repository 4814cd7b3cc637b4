// Each point's distance to the nearest other one.
//
// The points are sorted by their first coordinate. A thread looks through those after and before its own, until that
// coordinate alone puts them further away than the nearest so far.

#include "common.cuh"

struct Point { double sorted, second, third; };

KERNEL nearest_other(const Point* __restrict__ points, i64 count, double* distances) {
    const i64 own = thread_index();
    if (own >= count) return;
    const Point point = points[own];
    double least = INFINITE;

    auto is_worth_going_on = [&](i64 index) {
        if (index < 0 || index >= count) return false;
        const Point other = points[index];
        const double along = other.sorted - point.sorted;
        const double second = other.second - point.second, third = other.third - point.third;
        least = min(least, along * along + second * second + third * third);
        return along * along < least;
    };
    bool forwards = true, backwards = true;
    for (i64 offset = 1; forwards || backwards; offset++) {
        forwards = forwards && is_worth_going_on(own + offset);
        backwards = backwards && is_worth_going_on(own - offset);
    }
    distances[own] = sqrt(least);
}
