// Highway's elementary functions, extended to every double.
#if defined(CLOCKRACE_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_SIMD_MATH_INL
#undef CLOCKRACE_SIMD_MATH_INL
#else
#define CLOCKRACE_SIMD_MATH_INL
#endif

#include <clockrace/systems/simd/random-inl.hpp>

#include <hwy/contrib/math/math-inl.h>

#include <cfloat>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

// `fast` where `valid` holds, and plain(x, y) in the other lanes.
template <class D>
HWY_INLINE hn::Vec<D> patched(D d, hn::Mask<D> valid, hn::Vec<D> fast, double (*plain)(double, double), hn::Vec<D> x,
                              hn::Vec<D> y) {
  if (HWY_LIKELY(hn::AllTrue(d, valid))) return fast;
  double xs[hn::MaxLanes(D())], ys[hn::MaxLanes(D())];
  hn::StoreU(x, d, xs);
  hn::StoreU(y, d, ys);
  for (std::size_t i = 0; i < hn::Lanes(d); ++i) xs[i] = plain(xs[i], ys[i]);
  return hn::IfThenElse(valid, fast, hn::LoadU(d, xs));
}

template <class D>
HWY_INLINE hn::Mask<D> within(D d, hn::Vec<D> x, double low, double high) {
  return hn::And(hn::Ge(x, hn::Set(d, low)), hn::Le(x, hn::Set(d, high)));
}

template <class D>
HWY_INLINE hn::Vec<D> exp(D d, hn::Vec<D> x) {
  const auto plain = [](double a, double) { return std::exp(a); };
  return patched(d, hn::Le(x, hn::Set(d, 700.0)), hn::Exp(d, x), plain, x, x);
}

template <class D>
HWY_INLINE hn::Vec<D> log(D d, hn::Vec<D> x) {
  const auto plain = [](double a, double) { return std::log(a); };
  const auto zero = hn::Eq(x, hn::Zero(d));
  const auto fast = hn::IfThenElse(zero, hn::Set(d, -HUGE_VAL), hn::Sub(hn::Zero(d), minus_log(d, x)));
  return patched(d, hn::Or(zero, within(d, x, DBL_MIN, DBL_MAX)), fast, plain, x, x);
}

// The relative error grows with |y log x|, to 1e-13 where the result is about to overflow.
template <class D>
HWY_INLINE hn::Vec<D> pow(D d, hn::Vec<D> x, hn::Vec<D> y) {
  const auto plain = [](double a, double b) { return std::pow(a, b); };
  const auto exponent = hn::Mul(hn::Neg(y), minus_log(d, x));
  const auto zero = hn::And(hn::Eq(x, hn::Zero(d)), hn::Gt(y, hn::Zero(d)));
  const auto ordinary = hn::And(within(d, x, DBL_MIN, DBL_MAX), within(d, exponent, -700, 700));
  return patched(d, hn::Or(zero, ordinary), hn::IfThenZeroElse(zero, hn::Exp(d, exponent)), plain, x, y);
}

// Highway reduces angles accurately up to this size.
constexpr double largest_fast_angle = 39000;

template <class D>
HWY_INLINE hn::Vec<D> sin(D d, hn::Vec<D> x) {
  const auto plain = [](double a, double) { return std::sin(a); };
  return patched(d, hn::Le(hn::Abs(x), hn::Set(d, largest_fast_angle)), hn::Sin(d, x), plain, x, x);
}

template <class D>
HWY_INLINE hn::Vec<D> cos(D d, hn::Vec<D> x) {
  const auto plain = [](double a, double) { return std::cos(a); };
  return patched(d, hn::Le(hn::Abs(x), hn::Set(d, largest_fast_angle)), hn::Cos(d, x), plain, x, x);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
