// What the kernels of cone voting share. `vote.cu` explains the method.

#include "common.cuh"

template <class T> struct Zyx { T z, y, x; };

// From weights to fixed point: factor = mantissa * power. Only the power of two touches a direction, so that no other
// voter can change it.
struct Scale { float factor, mantissa, power; };

DEVICE float fast_sqrt(float value) {
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}

// The rows are worked out in floats alone, since integer and conversion instructions run at a half and an eighth of
// their rate. Added to this number, a float is rounded to a whole one that can be read off its bits.
[[maybe_unused]] constexpr float WHOLE = 12582912.f;  // 1.5 * 2^23
[[maybe_unused]] constexpr u32 WHOLE_BITS = 0x4b400000;

// Makes `g` a unit vector, and gives its weight in fixed point: 0 where it is not finite.
DEVICE u32 split_voter(Zyx<float>& g, const Scale& scale) {
    g = {g.z * scale.power, g.y * scale.power, g.x * scale.power};
    const float length = sqrtf(g.z * g.z + g.y * g.y + g.x * g.x);
    const float over_length = 1 / length;
    g = {g.z * over_length, g.y * over_length, g.x * over_length};
    return length < INFINITE ? __float2uint_rn(length * scale.mantissa) : 0;
}

DEVICE void add_shared(u32 address, u32 value) { asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(address), "r"(value)); }
