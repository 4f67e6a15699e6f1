// The device's side of cupric::gpu::Rng. src/kernel/rust/gpu/random.rs is the same generator on the
// host.
#pragma once
#include <rust/values.cuh>

namespace cupric::rust {

// A seed's values depend on the last bit of the math library's logarithm, and the CPU device's `log`
// is another.
template <class T> CUPRIC_INLINE T library_log(T x) { return ::log(x); }
#ifdef CUPRIC_ON_CPU
CUPRIC_FOR_EACH_LANE float library_log(float x) { return __builtin_logf(x); }
CUPRIC_FOR_EACH_LANE double library_log(double x) { return __builtin_log(x); }
#endif

// Holds a word in its low 32 bits. In a host's vectors, words as wide as their products need no shuffles.
#ifdef CUPRIC_ON_CPU
typedef Size PhiloxWord;
#else
typedef unsigned PhiloxWord;
#endif

struct Rng {
  Size seed, stream, blocks;
  // The unused random words. They are shifted down as they are used, since indexing would move them
  // out of registers.
  unsigned words[4], left;

  static CUPRIC_INLINE Rng start(Size seed, Size stream) { return {seed, stream}; }

  // Generates the next four words with Philox4x32-10, whose counter is (blocks, stream) and whose
  // key is the seed.
  CUPRIC_INLINE void refill() {
    PhiloxWord a = blocks, b = blocks >> 32, c = stream, d = stream >> 32;
    unsigned low = seed, high = seed >> 32;
    CUPRIC_UNROLL
    for (int round = 0; round < 10; ++round, low += 0x9E3779B9, high += 0xBB67AE85) {
      const Size first = 0xD2511F53ull * (a & ~0u), second = 0xCD9E8D57ull * (c & ~0u);
      a = second >> 32 ^ b ^ low, b = second, c = first >> 32 ^ d ^ high, d = first;
    }
    words[0] = a, words[1] = b, words[2] = c, words[3] = d, left = 4, ++blocks;
  }

  CUPRIC_INLINE unsigned next_u32() {
    if (left == 0) refill();
    const unsigned word = words[0];
    words[0] = words[1], words[1] = words[2], words[2] = words[3], --left;
    return word;
  }

  CUPRIC_INLINE Size next_u64() {
    const Size low = next_u32();
    return low | Size(next_u32()) << 32;
  }

  CUPRIC_INLINE float uniform_f32() { return (next_u32() >> 8) * 0x1p-24f; }
  CUPRIC_INLINE double uniform_f64() { return (next_u64() >> 11) * 0x1p-53; }

  CUPRIC_INLINE float normal_f32() {
    const float radius = sqrt(-2 * library_log(1 - uniform_f32()));
    return radius * cospi(2 * uniform_f32());
  }

  CUPRIC_INLINE double normal_f64() {
    const double radius = sqrt(-2 * library_log(1 - uniform_f64()));
    return radius * cospi(2 * uniform_f64());
  }
};

}  // namespace cupric::rust
