// Generators and the basic variates, for any Highway tag. Each lane's result depends on that lane alone.
#if defined(CLOCKRACE_SIMD_RANDOM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_SIMD_RANDOM_INL
#undef CLOCKRACE_SIMD_RANDOM_INL
#else
#define CLOCKRACE_SIMD_RANDOM_INL
#endif

#include <clockrace/systems/simd/targets.hpp>

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// As to_uniform: never 0 or 1.
template <class D>
HWY_INLINE hn::Vec<D> uniform_from(D d, hn::Vec<hn::RebindToUnsigned<D>> bits) {
  return hn::Sub(hn::Or(hn::BitCast(d, hn::ShiftRight<12>(bits)), hn::Set(d, 1.0)), hn::Set(d, 1 - 0x1p-53));
}

// One xoshiro256 generator (Blackman and Vigna 2021) per lane of the double tag D, held in registers.
// In memory, word w of lane i is at words[w * stride + i].
template <class D>
class Generator {
  using U = hn::RebindToUnsigned<D>;

 public:
  HWY_INLINE Generator(const std::uint64_t* words, std::size_t stride)
      : a_(hn::LoadU(U(), words)),
        b_(hn::LoadU(U(), words + stride)),
        c_(hn::LoadU(U(), words + 2 * stride)),
        d_(hn::LoadU(U(), words + 3 * stride)) {}

  HWY_INLINE void store(std::uint64_t* words, std::size_t stride) const {
    hn::StoreU(a_, U(), words);
    hn::StoreU(b_, U(), words + stride);
    hn::StoreU(c_, U(), words + 2 * stride);
    hn::StoreU(d_, U(), words + 3 * stride);
  }

  // xoshiro256++.
  HWY_INLINE hn::Vec<U> bits() {
    const auto result = hn::Add(hn::RotateRight<64 - 23>(hn::Add(a_, d_)), a_);
    step();
    return result;
  }

  // xoshiro256+, its authors' choice for doubles. It is weak only in its lowest bits, and a uniform drops twelve.
  HWY_INLINE hn::Vec<D> uniform() {
    const auto result = hn::Add(a_, d_);
    step();
    return uniform_from(D(), result);
  }

 private:
  HWY_INLINE void step() {
    const auto shifted = hn::ShiftLeft<17>(b_);
    c_ = hn::Xor(c_, a_);
    d_ = hn::Xor(d_, b_);
    b_ = hn::Xor(b_, c_);
    a_ = hn::Xor(a_, d_);
    c_ = hn::Xor(c_, shifted);
    d_ = hn::RotateRight<64 - 45>(d_);
  }

  hn::Vec<U> a_, b_, c_, d_;
};

// -log(x) for a positive, finite, normal x, within 4 ulp. It skips the special cases that Highway's Log pays for.
// With x = 2^e m and m near 1, log m = 2 atanh(s) for s = (m - 1) / (m + 1), and |s| < 0.172.
template <class D>
HWY_INLINE hn::Vec<D> minus_log(D d, hn::Vec<D> x) {
  const hn::RebindToUnsigned<D> u;
  constexpr std::uint64_t one = 0x3FF0000000000000, root_half = 0x3FE6A09E667F3BCD;
  const auto moved = hn::Add(hn::BitCast(u, x), hn::Set(u, one - root_half));
  const auto m = hn::BitCast(d, hn::Add(hn::And(moved, hn::Set(u, (1ULL << 52) - 1)), hn::Set(u, root_half)));
  const auto biased = hn::Or(hn::BitCast(d, hn::ShiftRight<52>(moved)), hn::Set(d, 0x1p52));
  const auto minus_e = hn::Sub(hn::Set(d, 0x1p52 + 1023), biased);
  const auto s = hn::Div(hn::Sub(hn::Set(d, 1.0), m), hn::Add(m, hn::Set(d, 1.0)));
  const auto z = hn::Mul(s, s), zz = hn::Mul(z, z);
  // A Chebyshev fit of (2 atanh(s) / s - 2) / z in z, split into even and odd terms to shorten the chain.
  const auto term = [&](auto x2, auto high, double low) HWY_ATTR { return hn::MulAdd(x2, high, hn::Set(d, low)); };
  const auto even =
      term(zz, term(zz, term(zz, hn::Set(d, 0.14617093237558204), 0.1818289100504977), 0.28571428626173057),
           0.666666666666667);
  const auto odd = term(zz, term(zz, hn::Set(d, 0.15331664799306263), 0.2222221110612709), 0.3999999999989901);
  const auto series = term(z, hn::MulAdd(z, odd, even), 2.0);
  return hn::MulAdd(minus_e, hn::Set(d, std::numbers::ln2), hn::Mul(s, series));
}

// Two independent standard normals from two uniforms (Box and Muller 1958).
template <class D>
HWY_INLINE void normal_pair(D d, hn::Vec<D> u, hn::Vec<D> v, hn::Vec<D>& first, hn::Vec<D>& second) {
  const auto energy = minus_log(d, u);
  const auto radius = hn::Sqrt(hn::Add(energy, energy));
  // Taylor series for a quarter of the angle, which lies within pi / 4 of 0; then the angle is doubled twice.
  const auto x = hn::Mul(hn::Sub(v, hn::Set(d, 0.5)), hn::Set(d, std::numbers::pi / 2));
  const auto xx = hn::Mul(x, x), one = hn::Set(d, 1.0);
  auto sine = one, cosine = one;
#pragma GCC unroll 8
  for (int k = 16; k > 0; k -= 2) {
    sine = hn::NegMulAdd(hn::Mul(xx, hn::Set(d, 1.0 / (k * (k + 1)))), sine, one);
    cosine = hn::NegMulAdd(hn::Mul(xx, hn::Set(d, 1.0 / (k * (k - 1)))), cosine, one);
  }
  sine = hn::Mul(sine, x);
  for (int doubling = 0; doubling < 2; ++doubling) {
    const auto twice = hn::Add(sine, sine);
    const auto next_cosine = hn::NegMulAdd(twice, sine, one);
    sine = hn::Mul(twice, cosine);
    cosine = next_cosine;
  }
  first = hn::Mul(radius, cosine);
  second = hn::Mul(radius, sine);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
