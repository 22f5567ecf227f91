// Poisson counts by inversion, so that no lane ever needs a second draw.
#if defined(CLOCKRACE_LEAPING_POISSON_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_LEAPING_POISSON_INL
#undef CLOCKRACE_LEAPING_POISSON_INL
#else
#define CLOCKRACE_LEAPING_POISSON_INL
#endif

#include <clockrace/systems/leaping/quantiles.hpp>
#include <clockrace/systems/simd/math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

// Smaller means are searched from 0 upward, and larger ones expanded.
constexpr double least_expanded_mean = 12;

inline constexpr auto reciprocals = [] {
  std::array<double, 80> values{};
  for (std::size_t k = 1; k < values.size(); ++k) values[k] = 1 / static_cast<double>(k);
  return values;
}();

// For means from 0 to least_expanded_mean, and a uniform u.
template <class D>
HWY_INLINE hn::Vec<D> search_poisson(D d, hn::Vec<D> mean, hn::Vec<D> u) {
  const auto zero = hn::Zero(d);
  auto mass = hn::Exp(d, hn::Neg(mean)), count = zero;
  auto left = hn::Min(u, hn::Set(d, 1 - 0x1p-47));  // rounding may keep the masses' sum just short of 1
  for (const double* reciprocal = reciprocals.data() + 1;; reciprocal += 4) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      left = hn::Sub(left, mass);
      count = hn::IfThenElse(hn::Gt(left, zero), hn::Add(count, hn::Set(d, 1.0)), count);
      mass = hn::Mul(mass, hn::Mul(mean, hn::Set(d, reciprocal[k])));
    }
    if (hn::AllFalse(d, hn::Gt(left, zero))) return count;
  }
}

template <class D>
HWY_NOINLINE hn::Vec<D> settle_poisson(D d, hn::Vec<D> mean, hn::Vec<D> w, hn::Vec<D> low, hn::Vec<D> high) {
  double parts[4][hn::MaxLanes(D())];
  hn::StoreU(mean, d, parts[0]);
  hn::StoreU(w, d, parts[1]);
  hn::StoreU(low, d, parts[2]);
  hn::StoreU(high, d, parts[3]);
  for (std::size_t i = 0; i < hn::Lanes(d); ++i)
    if (parts[2][i] < parts[3][i]) parts[2][i] = poisson_quantile(parts[0][i], parts[1][i], parts[2][i], parts[3][i]);
  return hn::LoadU(d, parts[2]);
}

// For means from least_expanded_mean on, and a standard normal w. With s = sqrt(mean), the count is the whole part of
//   mean + s w + (1/3 + w^2/6) - (w/36 + w^3/72) / s + (-8/405 + 7 w^2/810 + w^4/270) / s^2
// (Giles 2016), to within (0.02 + 0.02 w^2 + 0.001 w^6) / s^3 while -s < w < 2 s. A test checks that bound. Where it
// leaves the count in doubt, the distribution function decides.
template <class D>
HWY_INLINE hn::Vec<D> expand_poisson(D d, hn::Mask<D> wanted, hn::Vec<D> mean, hn::Vec<D> w) {
  const auto number = [&](double x) HWY_ATTR { return hn::Set(d, x); };
  const auto line = [&](auto x, double slope, double at_zero)
                        HWY_ATTR { return hn::MulAdd(x, number(slope), number(at_zero)); };
  const auto s = hn::Sqrt(mean), inverse = hn::Div(number(1), s), ww = hn::Mul(w, w), whole = hn::Floor(mean);
  const auto third = hn::MulAdd(ww, line(ww, 1.0 / 270, 7.0 / 810), number(-8.0 / 405));
  const auto second = hn::MulAdd(inverse, third, hn::Mul(w, line(ww, -1.0 / 72, -1.0 / 36)));
  const auto first = hn::MulAdd(inverse, second, line(ww, 1.0 / 6, 1.0 / 3));
  const auto offset = hn::MulAdd(s, w, hn::Add(first, hn::Sub(mean, whole)));
  const auto doubt = hn::Mul(hn::MulAdd(ww, line(hn::Mul(ww, ww), 0.001, 0.02), number(0.02)),
                             hn::Mul(inverse, hn::Mul(inverse, inverse)));
  const auto low = hn::Add(whole, hn::Floor(hn::Sub(offset, doubt)));
  const auto high = hn::Add(whole, hn::Floor(hn::Add(offset, doubt)));
  const auto bounded = hn::And(hn::Gt(w, hn::Neg(s)), hn::Lt(w, hn::Add(s, s)));
  const auto open = hn::AndNot(hn::And(bounded, hn::Eq(low, high)), wanted);
  if (HWY_LIKELY(hn::AllFalse(d, open))) return low;
  const auto from = hn::IfThenElseZero(bounded, hn::Max(low, hn::Zero(d)));
  const auto to = hn::IfThenElse(bounded, high, hn::Add(whole, number(256)));
  return hn::IfThenElse(open, settle_poisson(d, mean, w, from, hn::IfThenElse(open, to, from)), low);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
